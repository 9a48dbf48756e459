/* What the finals of a search say of one variant. They time the best few again, in rounds that each hold the baseline.
 */
#ifndef RESULTS_JUDGE_FINALS_H
#define RESULTS_JUDGE_FINALS_H

#include "common/data/result.h"

typedef struct {
    const Result *failure; /* the first round that it failed, or NULL */
    size_t rounds;         /* that it stood */
    /* The baseline's time over its own, with the 95% interval, and its median time; each is NaN where it is not known.
     */
    double speedup, low, high, time_us;
} Finalist;

Finalist finals_judge(Results finals, const char *variant);

#endif
