/* The causes that the compiler's figures show by themselves, for a result that cannot be simulated. */
#ifndef WORKFLOWS_EXPLAIN_UNLAUNCHED_H
#define WORKFLOWS_EXPLAIN_UNLAUNCHED_H

#include "workflows/explain/cause.h"

/* What got worse, or with a NULL `old` what is bad, the likeliest to matter first. They have no shares. */
Causes unlaunched_causes(Arena *arena, const Specimen *old, const Specimen *new);

#endif
