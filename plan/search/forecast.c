#include "plan/search/forecast.h"

#include "plan/search/cholesky.h"

#include <math.h>
#include <string.h>

/* Candidates are handled a strip at a time: a fixed length that the compiler turns into vector instructions. */
enum { STRIP = 32 };
#define LEAST_VARIANCE 1e-9f
#define NEGLIGIBLE 1e-15f /* products of smaller numbers would be subnormal, and slow */

/* Both versions give the same bits. */
#ifdef __x86_64__
#define WITH_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WITH_WIDE_VECTORS
#endif

typedef struct {
    float at[STRIP];
} Strip;

struct Forecast {
    Arena *arena;
    const Likeness *likeness;
    const PointSet *candidates;
    PointSet trials;
    Cholesky factor;
    size_t strip_count;
    Strip *rows;        /* for each strip, a row for each trial: what is read together lies together */
    float *covariances; /* room for one trial's */
    Strip *variances;
    bool *is_tried;
    size_t solved; /* rows from here on still hold plain covariances */
};

Forecast *forecast_new(const Likeness *likeness, const PointSet *candidates, size_t most_trials)
{
    Arena *arena = arena_new();
    Forecast *forecast = ARENA_NEW(arena, Forecast);
    size_t strips = (candidates->count + STRIP - 1) / STRIP;

    *forecast = (Forecast){.arena = arena,
                           .likeness = likeness,
                           .candidates = candidates,
                           .trials.width = candidates->width,
                           .factor = cholesky_new(arena, most_trials),
                           .strip_count = strips,
                           .rows = memory_resize(NULL, MAX(strips, 1) * most_trials, sizeof(Strip)),
                           .covariances = ARENA_ARRAY(arena, float, strips *STRIP),
                           .variances = ARENA_ARRAY(arena, Strip, strips),
                           .is_tried = ARENA_ARRAY(arena, bool, candidates->count + 1)};
    for (size_t i = 0; i < candidates->count; i++)
        forecast->variances[i / STRIP].at[i % STRIP] = 1;
    return forecast;
}

void forecast_free(Forecast *forecast)
{
    if (!forecast)
        return;
    points_clear(&forecast->trials);
    free(forecast->rows);
    arena_free(forecast->arena);
}

static Strip *rows_of(const Forecast *forecast, size_t strip)
{
    return forecast->rows + strip * forecast->factor.capacity;
}

void forecast_exclude(Forecast *forecast, const Level *point)
{
    forecast->is_tried[points_find(forecast->candidates, point)] = true;
}

void forecast_add_trial(Forecast *forecast, const Level *point)
{
    size_t count = forecast->trials.count;
    double *covariances = memory_new(count, sizeof *covariances);

    for (size_t i = 0; i < count; i++)
        covariances[i] = likeness_between(forecast->likeness, point, points_at(&forecast->trials, i));
    cholesky_extend(&forecast->factor, covariances, 1 + likeness_noise(forecast->likeness));
    likeness_to_all(forecast->likeness, point, forecast->candidates, forecast->covariances);
    for (size_t strip = 0; strip < forecast->strip_count; strip++)
        memcpy(&rows_of(forecast, strip)[count], forecast->covariances + strip * STRIP, sizeof(Strip));
    forecast_exclude(forecast, point);
    points_add(&forecast->trials, point);
    free(covariances);
}

/* The first `count` rows, each times its weight. Nearly all of a search's time goes here. */
WITH_WIDE_VECTORS static Strip add_rows(const Strip *rows, const double *weights, size_t count)
{
    float sum[STRIP] = {0};
    Strip total;

    for (size_t i = 0; i < count; i++) {
        float weight = fabs(weights[i]) < NEGLIGIBLE ? 0 : (float)weights[i];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < STRIP; lane++)
            sum[lane] += weight * rows[i].at[lane];
    }
    memcpy(total.at, sum, sizeof sum);
    return total;
}

static void solve_strip(Forecast *forecast, size_t strip)
{
    for (size_t trial = forecast->solved; trial < forecast->trials.count; trial++) {
        const double *weights = cholesky_row(&forecast->factor, trial);
        Strip explained = add_rows(rows_of(forecast, strip), weights, trial);
        Strip *row = &rows_of(forecast, strip)[trial];
        float scale = (float)(1 / weights[trial]);
        for (size_t lane = 0; lane < STRIP; lane++) {
            float value = (row->at[lane] - explained.at[lane]) * scale;
            row->at[lane] = value = fabsf(value) < NEGLIGIBLE ? 0 : value;
            forecast->variances[strip].at[lane] -= value * value;
        }
    }
}

static double expected_improvement(double gain, double variance)
{
    double deviation = sqrt(variance), z = gain / deviation;

    return gain * erfc(-z / M_SQRT2) / 2 + deviation * exp(-z * z / 2) / sqrt(2 * M_PI);
}

/* How far each score is from what the trials before it led one to expect. */
static double *find_surprises(const Forecast *forecast, const double *scores)
{
    double *surprises = memory_new(forecast->trials.count, sizeof *surprises);

    for (size_t i = 0; i < forecast->trials.count; i++) {
        const double *row = cholesky_row(&forecast->factor, i);
        surprises[i] = isnan(scores[i]) ? 0 : (scores[i] - dot_product(row, surprises, i)) / row[i];
    }
    return surprises;
}

size_t forecast_choose(Forecast *forecast, const double *scores, double margin)
{
    size_t count = forecast->candidates->count, chosen = count;
    double *surprises = find_surprises(forecast, scores), lowest = INFINITY, most = -1;
    float chosen_mean = INFINITY, chosen_variance = 0;

    for (size_t i = 0; i < forecast->trials.count; i++)
        lowest = fmin(lowest, scores[i]);
    for (size_t strip = 0; strip < forecast->strip_count; strip++) {
        solve_strip(forecast, strip);
        Strip means = add_rows(rows_of(forecast, strip), surprises, forecast->trials.count);
        for (size_t i = strip * STRIP; i < MIN(count, (strip + 1) * STRIP); i++) {
            float mean = means.at[i % STRIP], variance = MAX(forecast->variances[strip].at[i % STRIP], LEAST_VARIANCE);
            if (forecast->is_tried[i] || (mean >= chosen_mean && variance <= chosen_variance))
                continue;
            double improvement = expected_improvement(lowest - margin - mean, variance);
            if (improvement > most) {
                most = improvement;
                chosen = i;
                chosen_mean = mean;
                chosen_variance = variance;
            }
        }
    }
    forecast->solved = forecast->trials.count;
    free(surprises);
    return chosen;
}
