/* How alike two points are expected to perform: the covariance of the search's Gaussian process.
 * It is exp(-the weighted sum of their distances). An axis of numbers gives up to three distances: how far apart the
 * values stand in sorted order, whether they differ at all, and whether just one is a power of two. Any other axis
 * gives only whether they differ, and a figure only how far apart they are. The weights and the noise are learnt from
 * the trials. */
#ifndef PLAN_SEARCH_LIKENESS_H
#define PLAN_SEARCH_LIKENESS_H

#include "plan/search/domain.h"

typedef struct Likeness Likeness;

Likeness *likeness_new(Arena *arena, const Domain *domain);

/* Moves the weights towards those under which these standardised scores are likeliest. Takes cubic time. */
void likeness_fit(Likeness *likeness, const PointSet *points, const double *scores);

double likeness_between(const Likeness *likeness, const Level *a, const Level *b);

/* The variance of a score about its point's true one. */
double likeness_noise(const Likeness *likeness);

/* likeness_between for one point and each of a set. */
void likeness_to_all(const Likeness *likeness, const Level *point, const PointSet *others, float *values);

#endif
