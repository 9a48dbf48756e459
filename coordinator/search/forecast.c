#include "coordinator/search/forecast.h"

#include "coordinator/search/cholesky.h"

#include <math.h>

/* Candidates are handled a strip at a time: a fixed length that the compiler turns into vector instructions. */
enum { STRIP = 32 };
#define LEAST_VARIANCE 1e-9f
#define NEGLIGIBLE 1e-15f /* products of smaller numbers would be subnormal, and slow */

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
    Strip **rows; /* for each trial */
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
                           .rows = ARENA_ARRAY(arena, Strip *, most_trials),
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
    arena_free(forecast->arena);
}

void forecast_add_trial(Forecast *forecast, const Level *point)
{
    size_t count = forecast->trials.count;
    double *covariances = memory_new(count, sizeof *covariances);
    float *row = arena_alloc(forecast->arena, forecast->strip_count, sizeof(Strip));

    for (size_t i = 0; i < count; i++)
        covariances[i] = likeness_between(forecast->likeness, point, points_at(&forecast->trials, i));
    cholesky_extend(&forecast->factor, covariances, 1 + likeness_noise(forecast->likeness));
    likeness_to_all(forecast->likeness, point, forecast->candidates, row);
    forecast->rows[count] = (Strip *)row;
    forecast->is_tried[points_find(forecast->candidates, point)] = true;
    points_add(&forecast->trials, point);
    free(covariances);
}

/* `sum` plus each of the first `count` rows of a strip times its weight. */
static Strip add_rows(Strip sum, Strip *const *rows, size_t strip, const double *weights, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Strip *row = &rows[i][strip];
        float weight = (float)weights[i];
        if (fabsf(weight) < NEGLIGIBLE)
            continue;
#pragma GCC unroll 32
        for (size_t lane = 0; lane < STRIP; lane++)
            sum.at[lane] += weight * row->at[lane];
    }
    return sum;
}

static void solve_strip(Forecast *forecast, size_t strip)
{
    for (size_t trial = forecast->solved; trial < forecast->trials.count; trial++) {
        const double *weights = cholesky_row(&forecast->factor, trial);
        Strip explained = add_rows((Strip){0}, forecast->rows, strip, weights, trial);
        Strip *row = &forecast->rows[trial][strip];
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

size_t forecast_choose(Forecast *forecast, const double *scores)
{
    size_t count = forecast->candidates->count, chosen = count;
    double *surprises = find_surprises(forecast, scores), lowest = INFINITY, most = -1;
    float chosen_mean = INFINITY, chosen_variance = 0;

    for (size_t i = 0; i < forecast->trials.count; i++)
        lowest = fmin(lowest, scores[i]);
    for (size_t strip = 0; strip < forecast->strip_count; strip++) {
        solve_strip(forecast, strip);
        Strip means = add_rows((Strip){0}, forecast->rows, strip, surprises, forecast->trials.count);
        for (size_t i = strip * STRIP; i < MIN(count, (strip + 1) * STRIP); i++) {
            float mean = means.at[i % STRIP], variance = MAX(forecast->variances[strip].at[i % STRIP], LEAST_VARIANCE);
            if (forecast->is_tried[i] || (mean >= chosen_mean && variance <= chosen_variance))
                continue;
            double improvement = expected_improvement(lowest - mean, variance);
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
