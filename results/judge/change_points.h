/* Where a series moved from one level to another. */
#ifndef RESULTS_JUDGE_CHANGE_POINTS_H
#define RESULTS_JUDGE_CHANGE_POINTS_H

#include "common/base/arena.h"
#include "common/base/vec.h"

typedef VEC(size_t) ChangePoints;

/* The index of the first value of each new level, ascending. NaNs are stepped over. Exact figures (`least_share` 0)
 * change wherever they differ. Measured ones must move by that share, stand out of their noise, and stay moved. */
ChangePoints change_points_find(Arena *arena, const double *values, size_t count, double least_share);

#endif
