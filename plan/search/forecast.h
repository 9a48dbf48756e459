/* What a Gaussian process expects of a fixed set of candidates, given trials that arrive one by one.
 * With L the factor of the trials' covariance, it keeps the inverse of L times their covariance with the candidates.
 * That depends on no score, so a new trial or a new ranking costs only trials x candidates. */
#ifndef PLAN_SEARCH_FORECAST_H
#define PLAN_SEARCH_FORECAST_H

#include "plan/search/likeness.h"

typedef struct Forecast Forecast;

/* Both are borrowed, and must not change while it lives. */
Forecast *forecast_new(const Likeness *likeness, const PointSet *candidates, size_t most_trials);
void forecast_free(Forecast *forecast);

/* Neither an excluded point nor a trial is ever chosen. */
void forecast_exclude(Forecast *forecast, const Level *point);
void forecast_add_trial(Forecast *forecast, const Level *point);

/* The position of the candidate that is expected to improve most on the lowest score; the
 * candidates' count if none is left. `scores` follow the trials. NaN marks one that is under way: it lowers the
 * uncertainty about it and leaves the expectation, which spreads a batch out. Only what lies beyond `margin` counts as
 * an improvement. */
size_t forecast_choose(Forecast *forecast, const double *scores, double margin);

#endif
