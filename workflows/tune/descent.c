#include "workflows/tune/descent.h"

#include "plan/suite/auto_flags.h"

#include <math.h>
#include <string.h>

/* What is left goes to the model. */
static const unsigned percent_of_budget[DESCENT_STAGES] = {20, 45, 20};

/* A setting that wins by less may have been lucky, and would burden the later stages. */
#define CLEAR_GAIN 0.97

static size_t find_axis(const Variants *variants, const char *name)
{
    size_t place = 0;

    while (place < variants->joined.axes.count && !text_equal(variants->joined.axes.items[place].name, name))
        place++;
    return place;
}

/* Does nothing if the search lacks that axis or value. */
static void set_level(const Variants *variants, const char *name, const char *value, Level *levels)
{
    size_t place = find_axis(variants, name);
    Level level =
        place < variants->joined.axes.count ? axis_level(&variants->joined.axes.items[place], value) : ANY_LEVEL;

    if (level != ANY_LEVEL)
        levels[place] = level;
}

/* The best trial's result, or NULL. */
static const json_t *find_best(const Tuner *tuner, bool embedded_only, Level *levels)
{
    const Trials *trials = search_trials(tuner->search);
    const json_t *result = NULL;
    double least = INFINITY;

    for (size_t trial = 0; trial < trials->points.count; trial++) {
        Point point = tuner_point(tuner, trial);

        if (trials->costs.items[trial].of[0] < CLEAR_GAIN * least &&
            (!embedded_only || point_backend(&point) == BACKEND_EMBEDDED)) {
            least = trials->costs.items[trial].of[0];
            result = tuner_result(tuner, trial);
            memcpy(levels, points_at(&trials->points, trial), trials->points.width * sizeof *levels);
        }
    }
    return result;
}

static void add_point(const Tuner *tuner, const Level *levels, size_t most, PointSet *points)
{
    if (points->count < most && domain_allows(&tuner->variants.domain, levels))
        points_add(points, levels);
}

/* Each value of the axis, but those that start with `skipped`. */
static void vary(const Tuner *tuner, const Level *from, const char *name, const char *skipped, size_t most,
                 PointSet *points)
{
    const Variants *variants = &tuner->variants;
    size_t place = find_axis(variants, name);
    Level levels[MAX_SEARCH_AXES];

    memcpy(levels, from, points->width * sizeof *levels);
    for (Level level = 0; place < points->width && level < variants->joined.axes.items[place].choices.count; level++) {
        levels[place] = level;
        if (level != from[place] &&
            !(skipped && text_starts_with(variants->joined.axes.items[place].choices.items[level].text, skipped)))
            add_point(tuner, levels, most, points);
    }
}

/* A lower cap may buy occupancy. A higher one helps only a kernel that has a stack, or launch bounds. */
static void vary_cap(const Tuner *tuner, const Level *from, const json_t *result, size_t most, PointSet *points)
{
    size_t place = find_axis(&tuner->variants, CAP_AXIS);
    const DomainAxis *caps = place < points->width ? &tuner->variants.domain.axes.items[place] : NULL;
    double registers = json_get_figure(result, "registers");
    Level levels[MAX_SEARCH_AXES];

    memcpy(levels, from, points->width * sizeof *levels);
    for (Level level = 1; caps && caps->numbers && level < caps->labels.count; level++) {
        double cap = caps->numbers[level];

        levels[place] = level;
        if (cap < registers ? 2 * cap >= registers
                            : json_get_figure(result, "stack_bytes") > 0 ||
                                  find_axis(&tuner->variants, BOUNDS_AXIS) < points->width)
            add_point(tuner, levels, most, points);
    }
}

void descent_choose(const Tuner *tuner, DescentStage stage, PointSet *points)
{
    const Variants *variants = &tuner->variants;
    size_t most = (size_t)tuner->settings.budget * percent_of_budget[stage] / 100 + 1;
    Level best[MAX_SEARCH_AXES];
    const json_t *result = find_best(tuner, stage != STAGE_FINISH, best);

    if (!result)
        return;
    if (stage == STAGE_FINISH) {
        vary(tuner, best, pass_names[PASS_BATCH_LOADS], NULL, most, points);
        vary(tuner, best, pass_names[PASS_REORDER_BLOCKS], NULL, most, points);
        vary(tuner, best, LOAD_CACHE_AXIS, NULL, most, points);
        vary(tuner, best, STORE_CACHE_AXIS, NULL, most, points);
        set_level(variants, BOUNDS_AXIS, "-Xptxas " OVERRIDE_BOUNDS, best);
        vary_cap(tuner, best, result, most, points);
        return;
    }
    if (passes_named_by(json_object_get(result, "passes")).mode[PASS_SPECIALIZE] == PASS_OFF)
        set_level(variants, pass_names[PASS_SPECIALIZE], "on", best);
    add_point(tuner, best, most, points);
    if (stage == STAGE_FACTORS)
        vary(tuner, best, pass_names[PASS_COARSEN], NULL, most, points);
    for (PassId pass = PASS_COUNT; stage == STAGE_PASSES && pass-- > 0;)
        if (pass != PASS_COARSEN)
            vary(tuner, best, pass_names[pass], pass == PASS_SPECIALIZE ? "no-" : "off", most, points);
}
