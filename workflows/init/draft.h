/* Writes a suite for an examined source. */
#ifndef WORKFLOWS_INIT_DRAFT_H
#define WORKFLOWS_INIT_DRAFT_H

#include "common/base/text.h"
#include "workflows/init/attempt.h"

/* Up to and with "cases:". `source` and the paths among `flags` are as seen from the suite. */
void draft_head(const Examined *examined, const char *source, Strings flags, Text *out);

/* With a `problem`, the launch is written as a comment. Gives the parameter that it cannot describe, or NULL. */
const Declaration *draft_case(Arena *arena, const Examined *examined, const ExaminedKernel *kernel,
                              const Attempt *attempt, const char *problem, Text *out);

#endif
