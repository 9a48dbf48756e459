#include "results/judge/finals.h"

#include "common/base/statistics.h"

#include <math.h>

#define LEAST_MARGIN 0.005 /* rounds a moment apart agree better than the same rounds would tomorrow */

/* The two-sided 95% point of Student's distribution, by its series in 1/n; within 0.1% from four degrees on. */
static double student_95(double degrees)
{
    return 1.96 + (2.372 + (2.822 + (2.556 + 1.59 / degrees) / degrees) / degrees) / degrees;
}

static bool has_stood(const Result *result)
{
    return result->status == STATUS_PASS ||
           (result->status == STATUS_UNCHECKED && text_equal(result->variant, result->baseline));
}

/* The interval is Student's, on the logarithms of the rounds' ratios. */
Finalist finals_judge(Results finals, const char *variant)
{
    Finalist finalist = {.speedup = NAN, .low = NAN, .high = NAN, .time_us = NAN};
    VEC(double) times_us = {0};
    double sum = 0, squares = 0;

    VEC_FOR_EACH (result, finals) {
        double gain = log(result->baseline_time_us / result->time_us);
        if (!text_equal(result->variant, variant))
            continue;
        if (!finalist.failure && status_is_failure(result->status))
            finalist.failure = result;
        finalist.rounds += has_stood(result);
        if (isnan(gain))
            continue;
        VEC_PUSH(NULL, times_us, result->time_us);
        sum += gain;
        squares += gain * gain;
    }
    if (times_us.count > 1) {
        double count = (double)times_us.count, mean = sum / count;
        double variance = fmax(squares - count * mean * mean, 0) / (count - 1);
        double margin = fmax(student_95(count - 1) * sqrt(variance / count), LEAST_MARGIN);
        finalist.speedup = exp(mean);
        finalist.low = exp(mean - margin);
        finalist.high = exp(mean + margin);
        finalist.time_us = statistics_quantile(times_us.items, times_us.count, 0.5);
    }
    VEC_FREE(times_us);
    return finalist;
}
