/* Which axes mattered: an additive model of the logarithm of the first cost, fitted to the trials that succeeded.
 * It is an estimate, from points that were not chosen evenly, and it leaves out how axes interact. */
#ifndef PLAN_SEARCH_EFFECTS_H
#define PLAN_SEARCH_EFFECTS_H

#include "common/base/json.h"
#include "plan/search/domain.h"
#include "plan/search/trials.h"

typedef struct {
    const char *axis, *best, *worst; /* the last two are values */
    double ratio;                    /* of the costs at those two, other things being equal */
} Effect;

typedef VEC(Effect) Effects;

/* For each axis on which two values succeeded; the largest comes first. */
Effects effects_estimate(Arena *arena, const Domain *domain, const Trials *trials);

/* [{"axis", "best", "worst", "estimated_ratio"}] */
json_t *effects_json(Effects effects);

#endif
