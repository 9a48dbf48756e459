#include "plan/search/trials.h"

#include <math.h>

enum { WEIGHT_STEPS = 1000 };
#define SUM_SHARE 0.05 /* breaks the ties that the worst objective alone would leave */

static int by_value(const void *a, const void *b, void *context)
{
    size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const double *values = context;
    int order = isnan(values[i]) || isnan(values[j]) ? !isnan(values[j]) - !isnan(values[i])
                                                     : (values[i] > values[j]) - (values[i] < values[j]);

    return order ? order : (i > j) - (i < j);
}

size_t *trials_order(const double *values, size_t count)
{
    size_t *order = memory_new(count, sizeof *order);

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_value, (void *)values);
    return order;
}

/* Replaces each finished trial's value with its place among them, between 0 and 1. Ties share one. */
static void to_ranks(const Trials *trials, double *values)
{
    size_t *order = trials_order(values, trials->costs.count);

    for (size_t start = 0, end = 0; start < trials->finished; start = end) {
        for (end = start + 1; end < trials->finished && values[order[end]] == values[order[start]];)
            end++;
        for (size_t i = start; i < end; i++)
            values[order[i]] = (double)(start + end) / 2 / (double)trials->finished;
    }
    free(order);
}

/* Tukey's lambda distribution, which at 0.14 is within a hair of the normal one, but for its scale. */
static double bell_quantile(double fraction)
{
    return pow(fraction, 0.14) - pow(1 - fraction, 0.14);
}

static void standardise(const Trials *trials, double *scores)
{
    double sum = 0, squares = 0;

    for (size_t i = 0; i < trials->costs.count; i++) {
        sum += isnan(scores[i]) ? 0 : scores[i];
        squares += isnan(scores[i]) ? 0 : scores[i] * scores[i];
    }
    double mean = sum / (double)trials->finished;
    double deviation = sqrt(fmax(squares / (double)trials->finished - mean * mean, 1e-12));
    for (size_t i = 0; i < trials->costs.count; i++)
        scores[i] = (scores[i] - mean) / deviation;
}

double *trials_scores(const Trials *trials, Random *random)
{
    size_t count = trials->costs.count;
    double *scores = memory_new(count, sizeof *scores), *worst = memory_new(count, sizeof *worst);
    double *ranks = memory_new(count, sizeof *ranks);

    for (size_t objective = 0; objective < trials->objectives; objective++) {
        double weight = -log((double)(1 + random_below(random, WEIGHT_STEPS)) / (WEIGHT_STEPS + 1));
        for (size_t i = 0; i < count; i++)
            ranks[i] = trials->costs.items[i].of[objective];
        to_ranks(trials, ranks);
        for (size_t i = 0; i < count; i++) {
            worst[i] = fmax(worst[i], weight * ranks[i]);
            scores[i] += SUM_SHARE * weight * ranks[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        scores[i] += worst[i];
    to_ranks(trials, scores);
    for (size_t i = 0; i < count; i++)
        scores[i] = bell_quantile(scores[i]);
    standardise(trials, scores);
    free(ranks);
    free(worst);
    return scores;
}

static bool dominates(const Costs *a, const Costs *b, size_t objectives)
{
    bool better = false;

    for (size_t i = 0; i < objectives; i++) {
        if (!(a->of[i] <= b->of[i]))
            return false;
        better |= a->of[i] < b->of[i];
    }
    return better;
}

bool trials_on_front(const Trials *trials, size_t trial)
{
    const Costs *costs = &trials->costs.items[trial];

    VEC_FOR_EACH (other, trials->costs)
        if (dominates(other, costs, trials->objectives))
            return false;
    return isfinite(costs->of[0]);
}
