/* Measured series are cut by binary segmentation, after a running median has taken out lone outliers. */
#include "results/judge/change_points.h"

#include "common/base/statistics.h"

#include <math.h>

enum { SHORTEST_LEVEL = 2 };

/* The median absolute difference of neighbours is this many standard deviations of normal noise. */
#define DIFFERENCE_PER_DEVIATION 0.954

/* A cut must explain this many variances for each unit of log(count). Schwarz's criterion has 2 to 3; the running
 * median makes neighbours alike, which asks for more. */
#define PENALTY 8.0

typedef struct {
    Arena *arena;
    const double *sums; /* of the first i smoothed logarithms */
    const size_t *index;
    double least_gain, least_step;
    ChangePoints found;
} Cutting;

/* Between the means on either side of `at`. */
static double step_at(const Cutting *cutting, size_t from, size_t at, size_t to)
{
    const double *sums = cutting->sums;

    return (sums[to] - sums[at]) / (double)(to - at) - (sums[at] - sums[from]) / (double)(at - from);
}

/* 0 if none explains enough. */
static size_t best_cut(const Cutting *cutting, size_t from, size_t to)
{
    double best_gain = cutting->least_gain;
    size_t best = 0;

    for (size_t at = from + SHORTEST_LEVEL; at + SHORTEST_LEVEL <= to; at++) {
        double step = step_at(cutting, from, at, to);
        double gain = step * step * (double)(at - from) * (double)(to - at) / (double)(to - from);
        if (gain > best_gain)
            best = at, best_gain = gain;
    }
    return best;
}

static void cut(Cutting *cutting, size_t from, size_t to)
{
    size_t best = best_cut(cutting, from, to);

    if (!best)
        return;
    cut(cutting, from, best);
    VEC_PUSH(cutting->arena, cutting->found, best);
    cut(cutting, best, to);
}

/* A cut's place and step are known only once its neighbours are: a rise and a fall hide each other at first. */
static ChangePoints keep_large_steps(const Cutting *cutting, size_t count)
{
    ChangePoints kept = {0};
    size_t from = 0;

    for (size_t i = 0; i < cutting->found.count; i++) {
        size_t to = i + 1 < cutting->found.count ? cutting->found.items[i + 1] : count,
               at = best_cut(cutting, from, to);
        if (!at || fabs(step_at(cutting, from, at, to)) < cutting->least_step)
            continue;
        VEC_PUSH(cutting->arena, kept, cutting->index[at]);
        from = at;
    }
    return kept;
}

static ChangePoints find_measured(Arena *arena, const double *logs, const size_t *index, size_t count, double share)
{
    double *sums = ARENA_ARRAY(arena, double, count + 1), *differences = ARENA_ARRAY(arena, double, count);

    for (size_t i = 0; i < count; i++) {
        sums[i + 1] = sums[i] + statistics_quantile(logs + MIN(MAX(i, 1) - 1, count - 3), 3, 0.5);
        differences[i] = fabs(logs[MIN(i + 1, count - 1)] - logs[i]);
    }
    double deviation = statistics_quantile(differences, count - 1, 0.5) / DIFFERENCE_PER_DEVIATION;
    Cutting cutting = {arena, sums, index, PENALTY * log((double)count) * deviation * deviation, log1p(share), {0}};
    cut(&cutting, 0, count);
    return keep_large_steps(&cutting, count);
}

ChangePoints change_points_find(Arena *arena, const double *values, size_t count, double least_share)
{
    double *logs = ARENA_ARRAY(arena, double, count);
    size_t *index = ARENA_ARRAY(arena, size_t, count), known = 0;
    ChangePoints exact = {0};

    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]) || (least_share > 0 && values[i] <= 0))
            continue;
        if (least_share <= 0 && known && values[i] != values[index[known - 1]])
            VEC_PUSH(arena, exact, i);
        logs[known] = log(values[i]);
        index[known++] = i;
    }
    return least_share > 0 && known >= 2 * (size_t)SHORTEST_LEVEL
               ? find_measured(arena, logs, index, known, least_share)
               : exact;
}
