#include "plan/search/likeness.h"

#include "plan/search/cholesky.h"

#include <math.h>

/* Adam, on the logarithms, under normal priors. */
enum { FIT_STEPS = 15 };
#define STEP_SIZE 0.2
#define SLOPE_DECAY 0.9
#define SQUARE_DECAY 0.999
#define USUAL_WEIGHT 0.3
#define WEIGHT_SPREAD 1.5
#define USUAL_NOISE 0.01
#define NOISE_SPREAD 1.0
#define LEAST_NOISE 1e-3 /* keeps the factor well within single precision */

typedef struct {
    double value, usual, spread;
    double slope, mean_slope, mean_square;
} Weight;

typedef struct {
    size_t axis;
    const double *places; /* for each level; NULL for a distance that only asks whether the levels differ */
    double scale;
    Weight weight;
} Distance;

struct Likeness {
    const Domain *domain;
    VEC(Distance) distances;
    Weight noise;
};

static void add_distance(Arena *arena, Likeness *likeness, size_t axis, const double *places, double scale)
{
    Weight weight = {.value = USUAL_WEIGHT, .usual = USUAL_WEIGHT, .spread = WEIGHT_SPREAD};

    VEC_PUSH(arena, likeness->distances, (Distance){axis, places, scale, weight});
}

static void add_ordered_axis(Arena *arena, Likeness *likeness, size_t index)
{
    const DomainAxis *axis = &likeness->domain->axes.items[index];
    size_t count = axis->labels.count, powers = 0;
    double *ranks = ARENA_ARRAY(arena, double, count), *is_power = ARENA_ARRAY(arena, double, count);
    bool all_positive = true;
    int exponent;

    for (size_t i = 0; i < count; i++) {
        for (size_t other = 0; other < count; other++)
            ranks[i] += axis->numbers[other] < axis->numbers[i];
        is_power[i] = frexp(axis->numbers[i], &exponent) == 0.5;
        powers += is_power[i] != 0;
        all_positive &= axis->numbers[i] > 0;
    }
    add_distance(arena, likeness, index, ranks, 1 / (double)(count - 1));
    add_distance(arena, likeness, index, NULL, 0.5);
    if (all_positive && powers && powers < count)
        add_distance(arena, likeness, index, is_power, 0.5);
}

Likeness *likeness_new(Arena *arena, const Domain *domain)
{
    Likeness *likeness = ARENA_NEW(arena, Likeness);

    *likeness = (Likeness){domain, .noise = {.value = USUAL_NOISE, .usual = USUAL_NOISE, .spread = NOISE_SPREAD}};
    for (size_t i = 0; i < domain->axes.count; i++) {
        const DomainAxis *axis = &domain->axes.items[i];
        if (axis->step)
            add_distance(arena, likeness, i, axis->numbers, axis->step);
        else if (axis->numbers && axis->labels.count > 2)
            add_ordered_axis(arena, likeness, i);
        else if (axis->labels.count > 1)
            add_distance(arena, likeness, i, NULL, 1);
    }
    return likeness;
}

static double measure(const Distance *distance, Level a, Level b)
{
    return distance->scale * (distance->places ? fabs(distance->places[a] - distance->places[b]) : a != b);
}

double likeness_between(const Likeness *likeness, const Level *a, const Level *b)
{
    double sum = 0;

    VEC_FOR_EACH (distance, likeness->distances)
        sum += distance->weight.value * measure(distance, a[distance->axis], b[distance->axis]);
    return exp(-sum);
}

double likeness_noise(const Likeness *likeness)
{
    return fmax(likeness->noise.value, LEAST_NOISE);
}

/* What each level of an axis contributes, beside `own`. */
static const float *axis_factors(Arena *arena, const Likeness *likeness, size_t axis, Level own)
{
    size_t levels = likeness->domain->axes.items[axis].labels.count;
    float *factors = ARENA_ARRAY(arena, float, levels);

    for (size_t level = 0; level < levels; level++) {
        double sum = 0;
        VEC_FOR_EACH (distance, likeness->distances)
            sum += distance->axis == axis ? distance->weight.value * measure(distance, own, (Level)level) : 0;
        factors[level] = (float)exp(-sum);
    }
    return factors;
}

/* It is a product over the axes, so a table for each saves an exponential for each point. */
void likeness_to_all(const Likeness *likeness, const Level *point, const PointSet *others, float *values)
{
    Arena *arena = arena_new();
    const float *factors[MAX_SEARCH_AXES];
    size_t axes[MAX_SEARCH_AXES], count = 0;

    for (size_t axis = 0; axis < others->width; axis++) {
        if (likeness->domain->axes.items[axis].labels.count > 1) {
            factors[count] = axis_factors(arena, likeness, axis, point[axis]);
            axes[count++] = axis;
        }
    }
    for (size_t i = 0; i < others->count; i++) {
        const Level *other = points_at(others, i);
        float product = 1;
        for (size_t k = 0; k < count; k++)
            product *= factors[k][other[axes[k]]];
        values[i] = product;
    }
    arena_free(arena);
}

/* The log likelihood's slope along a change dK of the covariance K is the sum of (aa' - inverse of K) dK / 2, where
 * a solves Ka = scores. */
static void find_slopes(Likeness *likeness, const PointSet *points, const double *scores)
{
    size_t count = points->count;
    Arena *arena = arena_new();
    Cholesky factor = cholesky_new(arena, count);
    double *covariance = ARENA_ARRAY(arena, double, count *count), *solved = ARENA_ARRAY(arena, double, count);

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++)
            covariance[i * count + j] = likeness_between(likeness, points_at(points, i), points_at(points, j));
        cholesky_extend(&factor, covariance + i * count, 1 + likeness_noise(likeness));
    }
    const double *inverse = cholesky_inverse(arena, &factor);
    for (size_t i = 0; i < count; i++)
        solved[i] = dot_product(inverse + i * count, scores, count);
    for (size_t i = 0; i < count; i++) {
        const Level *a = points_at(points, i);
        likeness->noise.slope += (solved[i] * solved[i] - inverse[i * count + i]) / 2;
        for (size_t j = 0; j < i; j++) {
            const Level *b = points_at(points, j);
            double pull = (solved[i] * solved[j] - inverse[i * count + j]) * covariance[i * count + j];
            VEC_FOR_EACH (distance, likeness->distances)
                distance->weight.slope -= pull * measure(distance, a[distance->axis], b[distance->axis]);
        }
    }
    arena_free(arena);
}

static void climb(Weight *weight, int step)
{
    double slope = weight->slope * weight->value - log(weight->value / weight->usual) / pow(weight->spread, 2);
    bool goes_on = step > 1;

    weight->mean_slope = goes_on * SLOPE_DECAY * weight->mean_slope + (1 - SLOPE_DECAY) * slope;
    weight->mean_square = goes_on * SQUARE_DECAY * weight->mean_square + (1 - SQUARE_DECAY) * slope * slope;
    weight->value *= exp(STEP_SIZE * weight->mean_slope / (1 - pow(SLOPE_DECAY, step)) /
                         (sqrt(weight->mean_square / (1 - pow(SQUARE_DECAY, step))) + 1e-8));
    weight->slope = 0;
}

void likeness_fit(Likeness *likeness, const PointSet *points, const double *scores)
{
    for (int step = 1; step <= FIT_STEPS; step++) {
        find_slopes(likeness, points, scores);
        VEC_FOR_EACH (distance, likeness->distances)
            climb(&distance->weight, step);
        climb(&likeness->noise, step);
    }
}
