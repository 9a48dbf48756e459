/* From a stored result back to its variant, as a suite has it now. */
#ifndef PLAN_SUITE_RECALL_H
#define PLAN_SUITE_RECALL_H

#include "plan/suite/plan.h"

typedef struct {
    Needs needs;
    Variant variant, baseline;
    const Variant *reference; /* or NULL */
} Recalled;

/* Goes by the result's suite, case, rival and params. Its flags, backend and passes are taken as they stand, so they
 * need not be among the suite's own. Fails if the plan has no such case or params. */
bool recall_variant(Arena *arena, const Plan *plan, const Needs *needs, const json_t *result, Recalled *recalled,
                    Error *err);

/* The result's launch alone, with any sizes that were pinned for it. `own` is the set of sizes that it ran at, and
 * `wanted` that of the launch. It has no `expect`, and with `skips_files` no file that a count can do without.
 * This changes the plan's case. */
typedef struct {
    SizeSet own, wanted;
    bool skips_files;
} LaunchWish;

bool recall_launch(Arena *arena, const Plan *plan, const json_t *result, LaunchWish wish, Launch *launch, Error *err);

#endif
