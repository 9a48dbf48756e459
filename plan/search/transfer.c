#include "plan/search/transfer.h"

#include "plan/search/cholesky.h"
#include "plan/search/trials.h"

#include <math.h>
#include <string.h>

enum { MOST_OF_A_SHAPE = 100, MOST_OF_OTHERS = 300, PARENTS = 3, MOST_CANDIDATES = 600 };

/* Variances of the time's logarithm. A trend is linear in an axis; a bump is shared with nearby points only. */
#define COMMON_TREND 0.15
#define COMMON_BUMPS 0.1
#define DRIFTING_TREND 0.15
#define DRIFTING_BUMPS 0.04
#define SHAPE_LEVEL 10.0
#define NOISE 6e-4
#define DRIFT_DOUBLINGS 4.0 /* of the sizes, over which the drifting part fades to 1 / e */
#define OPTIMISM 1.0        /* deviations */

typedef struct {
    const ShapeLessons *shape;
    const Level *point;
} Sample;

typedef struct {
    Arena *arena;
    const Domain *domain;
    double **places; /* for each axis whose values have an order: of each level, from -0.5 to 0.5 */
    VEC(Sample) samples;
    Cholesky factor;
    double *covariances, *surprises;
    PointSet candidates, failures;
} Transfer;

static double **find_places(Arena *arena, const Domain *domain)
{
    double **places = ARENA_ARRAY(arena, double *, domain->axes.count);

    for (size_t i = 0; i < domain->axes.count; i++) {
        size_t count = domain->axes.items[i].labels.count;
        if (!domain->axes.items[i].numbers || count < 2)
            continue;
        size_t *order = trials_order(domain->axes.items[i].numbers, count);
        places[i] = ARENA_ARRAY(arena, double, count);
        for (size_t rank = 0; rank < count; rank++)
            places[i][order[rank]] = (double)rank / (double)(count - 1) - 0.5;
        free(order);
    }
    return places;
}

static double doublings_between(const ShapeLessons *a, const ShapeLessons *b)
{
    double sum = 0;

    for (size_t i = 0; i < a->sizes.count; i++)
        sum += fabs(log2(fmax(a->sizes.items[i], 0.5) / fmax(b->sizes.items[i], 0.5)));
    return sum;
}

static double covariance(const Transfer *transfer, Sample a, Sample b)
{
    double trend = 0, distance = 0;

    for (size_t i = 0; i < transfer->domain->axes.count; i++) {
        const double *places = transfer->places[i];
        Level one = a.point[i], other = b.point[i];
        trend += places ? places[one] * places[other] : (one == other) / 2.0;
        distance += places ? fabs(places[one] - places[other]) : one != other;
    }
    double bumps = exp(-distance), shared = exp(-doublings_between(a.shape, b.shape) / DRIFT_DOUBLINGS);
    return COMMON_TREND * trend + COMMON_BUMPS * bumps + shared * (DRIFTING_TREND * trend + DRIFTING_BUMPS * bumps) +
           (a.shape == b.shape ? SHAPE_LEVEL : 0);
}

/* Makes it the factor's last row. Gives what the model expects of it. */
static double extend(Transfer *transfer, Sample sample, double *deviation)
{
    size_t count = transfer->samples.count;

    for (size_t i = 0; i < count; i++)
        transfer->covariances[i] = covariance(transfer, sample, transfer->samples.items[i]);
    cholesky_extend(&transfer->factor, transfer->covariances, covariance(transfer, sample, sample) + NOISE);
    const double *row = cholesky_row(&transfer->factor, count);
    *deviation = row[count];
    return dot_product(row, transfer->surprises, count);
}

/* A value of NaN says only that the sample will be known. */
static void observe(Transfer *transfer, Sample sample, double value)
{
    double deviation, expected = extend(transfer, sample, &deviation);

    transfer->surprises[transfer->samples.count] = isnan(value) ? 0 : (value - expected) / deviation;
    VEC_PUSH(transfer->arena, transfer->samples, sample);
}

static void nominate(Transfer *transfer, const Level *point)
{
    const Domain *domain = transfer->domain;

    if (transfer->candidates.count < MOST_CANDIDATES && !points_have(&transfer->candidates, point) &&
        (domain->is_listed ? points_have(&domain->rows, point) : domain_allows(domain, point)))
        points_add(&transfer->candidates, point);
}

/* One step along each axis that has an order, and every other value of one that has none. */
static void nominate_neighbours(Transfer *transfer, const Level *from)
{
    const Domain *domain = transfer->domain;
    Level point[MAX_SEARCH_AXES];

    for (size_t i = 0; i < domain->axes.count; i++) {
        const double *places = transfer->places[i];
        size_t count = domain->axes.items[i].labels.count;
        memcpy(point, from, domain->axes.count * sizeof *point);
        for (point[i] = 0; point[i] < count; point[i]++)
            if (!places || fabs(places[point[i]] - places[from[i]]) * (double)(count - 1) < 1.5)
                nominate(transfer, point);
    }
}

/* Takes in its fastest lessons, and nominates their points, with the neighbours of the first `parents`. */
static void learn(Transfer *transfer, const ShapeLessons *shape, size_t most, size_t parents)
{
    double *times = ARENA_ARRAY(transfer->arena, double, shape->lessons.count);

    for (size_t i = 0; i < shape->lessons.count; i++)
        times[i] = shape->lessons.items[i].time;
    size_t *order = trials_order(times, shape->lessons.count);
    for (size_t rank = 0; rank < shape->lessons.count; rank++) {
        const Lesson *lesson = &shape->lessons.items[order[rank]];
        if (isinf(lesson->time))
            points_add(&transfer->failures, lesson->point);
        if (rank >= most)
            continue;
        nominate(transfer, lesson->point);
        if (!isfinite(lesson->time))
            continue;
        observe(transfer, (Sample){shape, lesson->point}, log(lesson->time / times[order[0]]));
        if (rank < parents)
            nominate_neighbours(transfer, lesson->point);
    }
    free(order);
}

static void learn_from_nearest(Transfer *transfer, Shapes others, const ShapeLessons *own)
{
    double *distances = ARENA_ARRAY(transfer->arena, double, others.count);
    size_t room = transfer->samples.count + MOST_OF_OTHERS;

    for (size_t i = 0; i < others.count; i++)
        distances[i] = doublings_between(&others.items[i], own);
    size_t *order = trials_order(distances, others.count);
    for (size_t i = 0; i < others.count && transfer->samples.count < room; i++)
        learn(transfer, &others.items[order[i]], MIN(MOST_OF_A_SHAPE, room - transfer->samples.count), 1);
    free(order);
}

/* What failed on another shape will most likely fail again, so it comes last. */
static const Level *most_promising(Transfer *transfer, const ShapeLessons *own, const PointSet *tried)
{
    const Level *best = NULL;
    double least = INFINITY;

    for (size_t i = 0; i < transfer->candidates.count; i++) {
        const Level *point = points_at(&transfer->candidates, i);
        if (points_have(tried, point))
            continue;
        double deviation, hope = extend(transfer, (Sample){own, point}, &deviation);
        transfer->factor.count--;
        hope += (points_have(&transfer->failures, point) ? SHAPE_LEVEL : 0) - OPTIMISM * deviation;
        if (hope < least) {
            least = hope;
            best = point;
        }
    }
    return best;
}

void transfer_choose(const Domain *domain, Shapes others, const ShapeLessons *own, size_t most, PointSet *chosen)
{
    Arena *arena = arena_new();
    size_t width = domain->axes.count, capacity = MOST_OF_A_SHAPE + MOST_OF_OTHERS + most + 1;
    Transfer transfer = {.arena = arena,
                         .domain = domain,
                         .places = find_places(arena, domain),
                         .factor = cholesky_new(arena, capacity),
                         .covariances = ARENA_ARRAY(arena, double, capacity),
                         .surprises = ARENA_ARRAY(arena, double, capacity),
                         .candidates.width = width,
                         .failures.width = width};
    PointSet tried = {.width = width};

    VEC_FOR_EACH (lesson, own->lessons)
        points_add(&tried, lesson->point);
    learn(&transfer, own, MOST_OF_A_SHAPE, PARENTS);
    learn_from_nearest(&transfer, others, own);
    for (const Level *point; chosen->count < most && (point = most_promising(&transfer, own, &tried));) {
        points_add(chosen, point);
        points_add(&tried, point);
        observe(&transfer, (Sample){own, point}, NAN);
    }
    points_clear(&tried);
    points_clear(&transfer.candidates);
    points_clear(&transfer.failures);
    arena_free(arena);
}
