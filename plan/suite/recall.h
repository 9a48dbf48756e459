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

#endif
