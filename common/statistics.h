/* Robust summaries of samples. There must be at least one. */
#ifndef COMMON_STATISTICS_H
#define COMMON_STATISTICS_H

#include <stddef.h>

/* Interpolates between neighbours; 0.5 gives the median. */
double statistics_quantile(const double *samples, size_t count, double fraction);

/* Half the width of an approximate 95% interval for the median, from the quartiles. */
double statistics_median_margin(const double *samples, size_t count);

#endif
