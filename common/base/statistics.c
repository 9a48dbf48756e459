#include "common/base/statistics.h"

#include "common/base/memory.h"

#include <math.h>
#include <string.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double statistics_quantile(const double *samples, size_t count, double fraction)
{
    double *sorted = memcpy(memory_new(count, sizeof *sorted), samples, count * sizeof *sorted);
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place, above = MIN(below + 1, count - 1);

    qsort(sorted, count, sizeof *sorted, ascending);
    double quantile = sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
    free(sorted);
    return quantile;
}

/* The notch of a box plot. */
double statistics_median_margin(const double *samples, size_t count)
{
    return 1.58 * (statistics_quantile(samples, count, 0.75) - statistics_quantile(samples, count, 0.25)) /
           sqrt((double)count);
}

double statistics_rank_test(const double *a, size_t a_count, const double *b, size_t b_count)
{
    double lead = 0, pairs = (double)a_count * (double)b_count;

    for (size_t i = 0; i < a_count; i++)
        for (size_t j = 0; j < b_count; j++)
            lead += ascending(&a[i], &b[j]) / 2.0;
    return pairs ? erfc(fabs(lead) / sqrt(pairs * (double)(a_count + b_count + 1) / 12) / M_SQRT2) : 1;
}
