/* Chooses trials for one shape of a problem from what other shapes' searches measured.
 *
 * The model is a Gaussian process of the time's logarithm. One part of it is the same for all shapes, such as what a
 * spill costs. Another drifts with the sizes, such as the best tile; near shapes share more of that than far ones. So a
 * few trials show which way this shape leans, and the rest is known. */
#ifndef PLAN_SEARCH_TRANSFER_H
#define PLAN_SEARCH_TRANSFER_H

#include "plan/search/domain.h"

typedef VEC(double) Sizes;

typedef struct {
    const Level *point;
    double time; /* infinite if it failed, and NaN if it is unknown */
} Lesson;

typedef struct {
    Sizes sizes; /* as many for every shape */
    VEC(Lesson) lessons;
} ShapeLessons;

typedef VEC(ShapeLessons) Shapes;

/* Adds to `chosen` until it has `most` points, if there are so many that `own` has not tried. */
void transfer_choose(const Domain *domain, Shapes others, const ShapeLessons *own, size_t most, PointSet *chosen);

#endif
