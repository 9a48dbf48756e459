/* What a Triton kernel's winner is exported as, in place of a launcher for C: Triton launches it. */
#ifndef WORKFLOWS_TUNE_WINNER_TRITON_H
#define WORKFLOWS_TUNE_WINNER_TRITON_H

#include "workflows/tune/tuner.h"

/* A Python module with the point's params. */
void winner_write_python(const Point *point, Text *text);

#endif
