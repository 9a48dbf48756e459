#include "workflows/tune/descent.h"

#include "plan/suite/auto_flags.h"

#include <math.h>
#include <string.h>

/* A stage waits for its slowest compile, so a few large ones are quicker than the model's small batches. The last two
 * may take all that is left, and the model gets what they do not need. */
static const unsigned percent_of_budget[DESCENT_STAGES] = {20, 40, 20, 100, 100};

/* A setting that wins by less may have been lucky, and would burden the later stages. */
#define CLEAR_GAIN 0.97

/* Factors that trail the best by less may yet win, with another block or with batched loads. */
#define CLOSE_BEHIND 1.25
enum { MOST_LEADERS = 4, MOST_RUNNERS_UP = 6 };

/* One stage in the making. */
typedef struct {
    const Tuner *tuner;
    const Variants *variants;
    const Trials *trials;
    PointSet *points;
    size_t most;
} Stage;

typedef struct {
    Level levels[MAX_SEARCH_AXES];
    const json_t *result; /* NULL if there is no such trial */
    double cost;
} Start;

static const Axis *find_axis(const Stage *stage, const char *name)
{
    VEC_FOR_EACH (axis, stage->variants->joined.axes)
        if (text_equal(axis->name, name))
            return axis;
    return NULL;
}

static size_t place_of(const Stage *stage, const Axis *axis)
{
    return (size_t)(axis - stage->variants->joined.axes.items);
}

/* "off" if the search lacks the axis. */
static const char *word_of(const Stage *stage, const Level *levels, PassId pass)
{
    const Axis *axis = find_axis(stage, pass_names[pass]);

    return axis ? axis->choices.items[levels[place_of(stage, axis)]].text : "off";
}

/* Does nothing if the search lacks that axis or value. */
static Start with(const Stage *stage, Start start, const char *name, const char *value)
{
    const Axis *axis = find_axis(stage, name);
    Level level = axis ? axis_level(axis, value) : ANY_LEVEL;

    if (level != ANY_LEVEL)
        start.levels[place_of(stage, axis)] = level;
    return start;
}

static void add(Stage *stage, Start start)
{
    if (stage->points->count < stage->most && !points_have(&stage->trials->points, start.levels) &&
        domain_allows(&stage->variants->domain, start.levels))
        points_add(stage->points, start.levels);
}

/* Each value of the axis, but those that start with `skipped`. */
static void vary(Stage *stage, Start from, const char *name, const char *skipped)
{
    const Axis *axis = find_axis(stage, name);

    for (size_t i = 0; axis && i < axis->choices.count; i++)
        if (!skipped || !text_starts_with(axis->choices.items[i].text, skipped))
            add(stage, with(stage, from, name, axis->choices.items[i].text));
}

/* Whether two words of `coarsen` give a thread the same work, whatever the shape of the block. */
static bool are_kin(const char *a, const char *b)
{
    size_t length = strcspn(a, "ms");

    return length == strcspn(b, "ms") && strncmp(a, b, length) == 0;
}

static Start start_at(const Stage *stage, size_t trial)
{
    Start start = {.result = tuner_result(stage->tuner, trial), .cost = stage->trials->costs.items[trial].of[0]};

    memcpy(start.levels, points_at(&stage->trials->points, trial), stage->points->width * sizeof(Level));
    return start;
}

/* The best trial whose factors are no kin of those of the `known`. */
static Start find_best(const Stage *stage, bool embedded_only, const Start *known, size_t count)
{
    Start best = {.cost = INFINITY};

    for (size_t trial = 0; trial < stage->trials->points.count; trial++) {
        const Level *levels = points_at(&stage->trials->points, trial);
        Point point = tuner_point(stage->tuner, trial);
        double cost = stage->trials->costs.items[trial].of[0];
        bool counts = cost < CLEAR_GAIN * best.cost && (!embedded_only || point_backend(&point) == BACKEND_EMBEDDED);

        for (size_t i = 0; i < count; i++)
            counts &= !are_kin(word_of(stage, levels, PASS_COARSEN), word_of(stage, known[i].levels, PASS_COARSEN));
        if (counts)
            best = start_at(stage, trial);
    }
    return best;
}

static Start specialised(const Stage *stage, Start start)
{
    return text_equal(word_of(stage, start.levels, PASS_SPECIALIZE), "off")
               ? with(stage, start, pass_names[PASS_SPECIALIZE], "on")
               : start;
}

/* Those that suit the order of threads, and any that the case lists itself. */
static Strings factors_for(const Stage *stage, Start start)
{
    const Strings *listed = stage->tuner->factors;
    const Axis *axis = find_axis(stage, pass_names[PASS_COARSEN]);
    Strings words = listed[!text_equal(word_of(stage, start.levels, PASS_REORDER_THREADS), "off")];

    words.capacity = words.count;
    for (size_t i = 0; axis && i < axis->choices.count; i++) {
        const char *word = axis->choices.items[i].text;

        if (!strings_have(listed[0], word) && !strings_have(listed[1], word))
            VEC_PUSH(stage->tuner->arena, words, word);
    }
    return words;
}

static void try_passes(Stage *stage, Start best)
{
    add(stage, best);
    vary(stage, best, pass_names[PASS_REORDER_THREADS], NULL);
    add(stage, with(stage, best, pass_names[PASS_BATCH_LOADS], "32"));
    for (PassId pass = PASS_COUNT; pass-- > 0;)
        if (pass != PASS_COARSEN && pass != PASS_BATCH_LOADS)
            vary(stage, best, pass_names[pass], pass == PASS_SPECIALIZE ? "no-" : "off");
}

/* Kin stand together in the list, with the likeliest shape first. */
static void try_factors(Stage *stage, Start best)
{
    Strings words = factors_for(stage, best);

    add(stage, best);
    for (size_t i = 0; i < words.count; i++)
        if (!i || !are_kin(words.items[i], words.items[i - 1]))
            add(stage, with(stage, best, pass_names[PASS_COARSEN], words.items[i]));
}

static void try_shapes(Stage *stage, Start from)
{
    Strings words = factors_for(stage, from);

    VEC_FOR_EACH (word, words)
        if (are_kin(*word, word_of(stage, from.levels, PASS_COARSEN)))
            add(stage, with(stage, from, pass_names[PASS_COARSEN], *word));
}

static void try_crossings(Stage *stage, Start best)
{
    const char *batches = pass_names[PASS_BATCH_LOADS];
    Start leaders[MOST_LEADERS] = {best};

    vary(stage, best, batches, NULL);
    vary(stage, best, pass_names[PASS_REORDER_THREADS], "off");
    try_shapes(stage, best);
    for (size_t i = 1; i < MOST_LEADERS; i++) {
        leaders[i] = find_best(stage, true, leaders, i);
        if (!leaders[i].result || leaders[i].cost > CLOSE_BEHIND * best.cost)
            break;
        add(stage, with(stage, specialised(stage, leaders[i]), batches, "32"));
        try_shapes(stage, leaders[i]);
    }
}

/* A lower cap may buy occupancy, though one far below spills. A higher one helps a kernel that has a stack or launch
 * bounds; for any other, ptxas may put a little more room to use. */
static void vary_cap(Stage *stage, Start from)
{
    const Axis *axis = find_axis(stage, CAP_AXIS);
    const double *caps = axis ? stage->variants->domain.axes.items[place_of(stage, axis)].numbers : NULL;
    double registers = json_get_figure(from.result, "registers");
    bool is_cramped = json_get_figure(from.result, "stack_bytes") > 0 || find_axis(stage, BOUNDS_AXIS);

    for (size_t level = 1; caps && level < axis->choices.count; level++)
        if (3 * caps[level] >= 2 * registers && (is_cramped || level == 1 || caps[level] <= 2 * registers))
            add(stage, with(stage, from, CAP_AXIS, axis->choices.items[level].text));
}

static void try_the_rest(Stage *stage, Start best)
{
    vary(stage, best, pass_names[PASS_REORDER_BLOCKS], NULL);
    add(stage, with(stage, best, pass_names[PASS_PEEL_EDGES], "on"));
    add(stage, with(stage, best, pass_names[PASS_FORWARD_GLOBAL], "on"));
    vary_cap(stage, with(stage, best, BOUNDS_AXIS, "-Xptxas " OVERRIDE_BOUNDS));
    vary(stage, best, LOAD_CACHE_AXIS, NULL);
    vary(stage, best, STORE_CACHE_AXIS, NULL);
    vary(stage, best, pass_names[PASS_SPECIALIZE], "no-");
    VEC_FOR_EACH (axis, stage->variants->joined.axes)
        if (!text_equal(axis->name, CAP_AXIS) && !text_equal(axis->name, pass_names[PASS_COARSEN]))
            vary(stage, best, axis->name, "off");

    Strings words = factors_for(stage, best);
    VEC_FOR_EACH (word, words)
        add(stage, with(stage, best, pass_names[PASS_COARSEN], *word));
}

/* The same for the best, which may be another by now, and for the next best, even where they are not clearly apart. */
static void try_runners_up(Stage *stage, Start best)
{
    const Trials *trials = stage->trials;
    double *costs = memory_new(trials->points.count, sizeof *costs);

    for (size_t trial = 0; trial < trials->points.count; trial++)
        costs[trial] = trials->costs.items[trial].of[0];

    size_t *order = trials_order(costs, trials->points.count);
    try_the_rest(stage, best);
    for (size_t rank = 0; rank < MIN(trials->points.count, MOST_RUNNERS_UP) && isfinite(costs[order[rank]]); rank++) {
        Start from = start_at(stage, order[rank]);

        vary(stage, from, pass_names[PASS_BATCH_LOADS], "off");
        try_the_rest(stage, from);
    }
    free(order);
    free(costs);
}

void descent_choose(const Tuner *tuner, DescentStage which, PointSet *points)
{
    static void (*const tries[DESCENT_STAGES])(Stage *, Start) = {try_passes, try_factors, try_crossings, try_the_rest,
                                                                  try_runners_up};
    Stage stage = {tuner, &tuner->variants, search_trials(tuner->search), points,
                   (size_t)tuner->settings.budget * percent_of_budget[which] / 100 + 1};
    Start best = find_best(&stage, which < STAGE_FINISH, NULL, 0);

    if (best.result)
        tries[which](&stage, which >= STAGE_FINISH ? best : specialised(&stage, best));
}
