/* What a Triton kernel's winner is exported as, in place of a launcher for C: Triton launches it. */
#ifndef WORKFLOWS_TUNE_WINNER_TRITON_H
#define WORKFLOWS_TUNE_WINNER_TRITON_H

#include "workflows/tune/tuner.h"

/* A Python module with the params and defines that the variant's launch takes. */
void winner_write_python(Arena *arena, const Variant *variant, const json_t *result, Text *text);

#endif
