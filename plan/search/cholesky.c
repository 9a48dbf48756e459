#include "plan/search/cholesky.h"

#include <assert.h>
#include <math.h>

#define LEAST_VARIANCE 1e-9

/* Four sums, so that the additions need not wait for each other. */
double dot_product(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;

    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

Cholesky cholesky_new(Arena *arena, size_t capacity)
{
    return (Cholesky){.cells = ARENA_ARRAY(arena, double, capacity *capacity), .capacity = capacity};
}

void cholesky_extend(Cholesky *factor, const double *covariances, double variance)
{
    assert(factor->count < factor->capacity);
    size_t count = factor->count++;
    double *row = cholesky_row(factor, count);

    for (size_t i = 0; i < count; i++)
        row[i] = (covariances[i] - dot_product(row, cholesky_row(factor, i), i)) / cholesky_row(factor, i)[i];
    row[count] = sqrt(fmax(variance - dot_product(row, row, count), LEAST_VARIANCE));
}

double *cholesky_inverse(Arena *arena, const Cholesky *factor)
{
    size_t count = factor->count;
    double *columns = ARENA_ARRAY(arena, double, count *count); /* of the inverse of L, each stored as a row */
    double *inverse = ARENA_ARRAY(arena, double, count *count);

    for (size_t j = 0; j < count; j++) {
        double *column = columns + j * count;
        for (size_t i = j; i < count; i++) {
            const double *row = cholesky_row(factor, i);
            column[i] = ((i == j) - dot_product(row + j, column + j, i - j)) / row[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            inverse[i * count + j] = inverse[j * count + i] =
                dot_product(columns + i * count + i, columns + j * count + i, count - i);
    return inverse;
}
