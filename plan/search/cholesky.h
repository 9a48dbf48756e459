/* The lower triangular factor L of a covariance matrix LL', grown a row at a time. */
#ifndef PLAN_SEARCH_CHOLESKY_H
#define PLAN_SEARCH_CHOLESKY_H

#include "common/base/arena.h"

typedef struct {
    double *cells;
    size_t count, capacity;
} Cholesky;

Cholesky cholesky_new(Arena *arena, size_t capacity);

/* Adds a point, given its covariance with each earlier one and with itself. */
void cholesky_extend(Cholesky *factor, const double *covariances, double variance);

/* The inverse of the covariance matrix, row after row. */
double *cholesky_inverse(Arena *arena, const Cholesky *factor);

static inline double *cholesky_row(const Cholesky *factor, size_t row)
{
    return factor->cells + row * factor->capacity;
}

double dot_product(const double *a, const double *b, size_t count);

#endif
