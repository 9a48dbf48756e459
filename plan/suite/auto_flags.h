/* The built-in flag space. It holds only what leaves a kernel's results and its callers' freedom alone: so no fast
 * math, no ptxas -O0 (which stops contraction), no --restrict and no `specialize`. */
#ifndef PLAN_SUITE_AUTO_FLAGS_H
#define PLAN_SUITE_AUTO_FLAGS_H

#include "plan/suite/suite.h"

/* Adds an axis for each setting that the case does not make itself. The first choice of each is the default. */
void auto_flags_add(Arena *arena, Case *c);

/* Each value of each setting that `flags` do not make. Unless it is 0, a cap at `registers` comes first. */
Strings auto_flags_singly(Arena *arena, const char *flags, unsigned registers);

#endif
