/* The figures of a result that a search can aim at. */
#ifndef PLAN_SEARCH_OBJECTIVES_H
#define PLAN_SEARCH_OBJECTIVES_H

#include "common/base/json.h"
#include "plan/search/trials.h"

#define OBJECTIVE_TIME "time_us"

/* Adds the figures of a list with commas between. */
bool objectives_parse(Arena *arena, const char *list, Strings *objectives, Error *err);

/* NaN if the result lacks it. */
double objectives_figure(const json_t *result, const char *name);

/* Gives false if the result cannot win: it lacks a figure, or it is neither a baseline that ran nor a variant that
 * passed its check. A time is scaled by how long the baseline took beside it against `baseline_us`, which may be NaN,
 * so that the GPUs of a farm can be compared. */
bool objectives_costs(Strings objectives, const json_t *result, double baseline_us, Costs *costs);

#endif
