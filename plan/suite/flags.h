/* The flags of a suite that name files. What each flag means is the agent's matter. */
#ifndef PLAN_SUITE_FLAGS_H
#define PLAN_SUITE_FLAGS_H

#include "plan/suite/inputs.h"

/* Rewrites each header path in `words` relative to the suite's folder, and lists where headers may be. */
HeaderSearch flags_find_headers(Arena *arena, const Suite *suite, Strings *words);

#endif
