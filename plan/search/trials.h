/* What a search has tried and learnt. Each trial has a cost for each objective; lower is better. */
#ifndef PLAN_SEARCH_TRIALS_H
#define PLAN_SEARCH_TRIALS_H

#include "plan/search/points.h"

enum { MAX_OBJECTIVES = 8 };

typedef struct {
    double of[MAX_OBJECTIVES]; /* NaN while the trial is under way, and infinite if it failed */
} Costs;

typedef struct {
    PointSet points;
    VEC(Costs) costs;
    size_t objectives, finished;
} Trials;

/* One standardised score for each trial, or NaN while it is under way; the caller frees them. Only the order of the
 * costs counts, so outliers do no harm, and failures tie for last, which steers a model away from their region.
 * Several objectives are blended with random weights, so that successive calls aim at different parts of the front. */
double *trials_scores(const Trials *trials, Random *random);

/* The positions of `values` from the lowest value up, with NaN last; the caller frees them. */
size_t *trials_order(const double *values, size_t count);

/* Whether it succeeded, and no other trial is as good in every objective and better in one. */
bool trials_on_front(const Trials *trials, size_t trial);

#endif
