/* Robust summaries of samples. There must be at least one. */
#ifndef COMMON_BASE_STATISTICS_H
#define COMMON_BASE_STATISTICS_H

#include <stddef.h>

/* Interpolates between neighbours; 0.5 gives the median. */
double statistics_quantile(const double *samples, size_t count, double fraction);

/* Half the width of an approximate 95% interval for the median, from the quartiles. */
double statistics_median_margin(const double *samples, size_t count);

/* The two-sided p-value of the Mann-Whitney test that two sets of samples come from one distribution.
 * It uses the normal approximation, which errs towards "no difference" for small or tied samples. */
double statistics_rank_test(const double *a, size_t a_count, const double *b, size_t b_count);

#endif
