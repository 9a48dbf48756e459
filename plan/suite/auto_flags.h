/* The built-in flag space. It holds only what leaves a kernel's results alone, and asks nothing of its callers that
 * the exported launcher does not check: so no fast math, no ptxas -O0 (which stops contraction) and no --restrict. */
#ifndef PLAN_SUITE_AUTO_FLAGS_H
#define PLAN_SUITE_AUTO_FLAGS_H

#include "plan/suite/suite.h"

#define CAP_AXIS "register cap"
#define LOAD_CACHE_AXIS "load cache"
#define STORE_CACHE_AXIS "store cache"
#define BOUNDS_AXIS "launch bounds"

/* For ptxas: a register cap then overrules the kernel's launch bounds. */
#define OVERRIDE_BOUNDS "-override-directive-values"

/* Each adds no axis for a setting that the case makes itself. The first choice of an axis is the default. */
void auto_flags_add(Arena *arena, Case *c, bool has_launch_bounds);

/* With no words: on and off. */
void auto_flags_add_pass(Arena *arena, Case *c, PassId pass, Strings words);

/* Each value of each setting that `flags` do not make. Unless it is 0, a cap at `registers` comes first. */
Strings auto_flags_singly(Arena *arena, const char *flags, unsigned registers);

#endif
