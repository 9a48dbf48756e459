#include "plan/search/screen.h"

#include "common/data/status.h"
#include "plan/search/model.h"
#include "plan/search/objectives.h"

#include <math.h>
#include <string.h>

/* A figure's level is the logarithm of 1 + figure / unit. `distance` is what a doubling first counts for. */
static const struct {
    const char *name;
    double unit, distance;
} figures[] = {
    {"registers", 1, 0.5},        {"spill_bytes", 8, 0.25},     {"stack_bytes", 8, 0.25},
    {"shared_bytes", 1024, 0.25}, {"occupancy", 1.0 / 64, 0.5}, {"code_bytes", 16, 0.5},
};

enum { FIGURES = COUNT_OF(figures), LEVELS_PER_DOUBLING = 8, FIGURE_LEVELS = 24 * LEVELS_PER_DOUBLING };

typedef struct {
    bool is_described, fails, is_trial;
    size_t first_twin; /* the first nominee to be described with this code and launch */
    size_t twin_trial; /* in that one: the first trial among its twins, plus one */
    Level figures[FIGURES];
} Nominee;

struct Screen {
    Arena *arena;
    Search *search;
    Search *scout; /* its trials are the nominees, the search's trials among them */
    VEC(Nominee) nominees;
    json_t *codes; /* {code and launch: first twin} */
    bool is_stale;
    size_t finished; /* of the search's trials, when the model last saw them */

    /* Here a point has the figures after its axes, and the rows are the nominees that are worth a trial. */
    Domain described;
    Trials trials;
    Random random;
    Model *model;
};

Screen *screen_new(const Domain *domain, Search *search, uint64_t seed)
{
    size_t width = domain->axes.count + FIGURES, objectives = search_trials(search)->objectives;

    if (width > MAX_SEARCH_AXES)
        return NULL;
    Arena *arena = arena_new();
    Screen *screen = ARENA_NEW(arena, Screen);
    double *scale = ARENA_ARRAY(arena, double, FIGURE_LEVELS);
    *screen = (Screen){.arena = arena,
                       .search = search,
                       .scout = search_new(domain, STRATEGY_MODEL, objectives, seed),
                       .codes = json_object(),
                       .described = {.is_listed = true, .rows.width = width},
                       .trials = {.points.width = width, .objectives = objectives},
                       .random = {seed}};
    for (size_t level = 0; level < FIGURE_LEVELS; level++)
        scale[level] = (double)level / LEVELS_PER_DOUBLING;
    VEC_FOR_EACH (axis, domain->axes)
        VEC_PUSH(arena, screen->described.axes, *axis);
    for (size_t i = 0; i < FIGURES; i++)
        VEC_PUSH(arena, screen->described.axes,
                 (DomainAxis){figures[i].name, {.count = FIGURE_LEVELS}, scale, figures[i].distance});
    screen->model = model_new(&screen->described, &screen->trials, &screen->random);
    return screen;
}

void screen_free(Screen *screen)
{
    if (!screen)
        return;
    model_free(screen->model);
    search_free(screen->scout);
    points_clear(&screen->described.rows);
    points_clear(&screen->trials.points);
    json_decref(screen->codes);
    arena_free(screen->arena);
}

static const PointSet *nominated(const Screen *screen)
{
    return &search_trials(screen->scout)->points;
}

/* Its position among the nominees, which it joins if need be. */
static size_t enrol(Screen *screen, const Level *point)
{
    search_insist(screen->scout, point);
    if (screen->nominees.count < nominated(screen)->count)
        VEC_PUSH(screen->arena, screen->nominees, (Nominee){.first_twin = screen->nominees.count});
    return points_find(nominated(screen), point);
}

void screen_describe(Screen *screen, const Level *point, const json_t *result, const char *launch)
{
    size_t index = enrol(screen, point);
    Nominee *nominee = &screen->nominees.items[index];
    const char *code = json_get_text(result, "code_hash");
    Status status = STATUS_NOT_RUN;

    status_parse(json_get_text(result, "status"), &status);
    if (nominee->is_described || status == STATUS_NOT_RUN)
        return;
    nominee->is_described = screen->is_stale = true;
    nominee->fails = status_is_failure(status);
    for (size_t i = 0; i < FIGURES; i++) {
        double doublings = log2(1 + fmax(objectives_figure(result, figures[i].name), 0) / figures[i].unit);
        nominee->figures[i] = (Level)fmin(round(doublings * LEVELS_PER_DOUBLING), FIGURE_LEVELS - 1);
    }
    if (!code)
        return;
    const char *key = arena_printf(screen->arena, "%s %s", code, launch);
    if (!json_object_get(screen->codes, key))
        json_set_int(screen->codes, key, (int64_t)index);
    nominee->first_twin = (size_t)json_get_int(screen->codes, key);
}

static size_t *twin_trial_of(const Screen *screen, size_t index)
{
    return &screen->nominees.items[screen->nominees.items[index].first_twin].twin_trial;
}

static bool is_worth_a_trial(const Screen *screen, size_t index)
{
    const Nominee *nominee = &screen->nominees.items[index];

    return nominee->is_described && !nominee->fails && !*twin_trial_of(screen, index);
}

static void add_with_figures(const Screen *screen, size_t index, PointSet *set)
{
    size_t axes = nominated(screen)->width;
    Level point[MAX_SEARCH_AXES];

    memcpy(point, points_at(nominated(screen), index), axes * sizeof *point);
    memcpy(point + axes, screen->nominees.items[index].figures, sizeof screen->nominees.items->figures);
    points_add(set, point);
}

/* Gives its position among the nominees. */
static size_t note_trial(Screen *screen, size_t trial)
{
    const Trials *trials = search_trials(screen->search);
    size_t index = enrol(screen, points_at(&trials->points, trial));

    screen->nominees.items[index].is_trial = true;
    if (!*twin_trial_of(screen, index))
        *twin_trial_of(screen, index) = trial + 1;
    if (screen->nominees.items[index].is_described) {
        add_with_figures(screen, index, &screen->trials.points);
        VEC_PUSH(screen->arena, screen->trials.costs, trials->costs.items[trial]);
        screen->trials.finished += !isnan(trials->costs.items[trial].of[0]);
    }
    return index;
}

static void tell_scout(Screen *screen, size_t index, size_t trial)
{
    const Costs *costs = &search_trials(screen->search)->costs.items[trial];

    if (!isnan(costs->of[0]))
        search_tell(screen->scout, index, costs);
}

/* Brings both models up to date with the search's trials and the descriptions. */
static void catch_up(Screen *screen)
{
    const Trials *trials = search_trials(screen->search);

    if (!screen->is_stale && screen->finished == trials->finished)
        return;
    screen->is_stale = false;
    screen->finished = trials->finished;
    points_clear(&screen->described.rows);
    points_clear(&screen->trials.points);
    screen->trials.costs.count = screen->trials.finished = 0;
    for (size_t trial = 0; trial < trials->points.count; trial++)
        tell_scout(screen, note_trial(screen, trial), trial);
    for (size_t i = 0; i < screen->nominees.count; i++) {
        if (is_worth_a_trial(screen, i))
            add_with_figures(screen, i, &screen->described.rows);
        else if (screen->nominees.items[i].fails)
            search_tell(screen->scout, i, NULL);
        else if (!screen->nominees.items[i].is_trial && *twin_trial_of(screen, i))
            tell_scout(screen, i, *twin_trial_of(screen, i) - 1);
    }
    model_refresh(screen->model);
}

bool screen_nominate(Screen *screen, Level *point)
{
    const PointSet *points = nominated(screen), *trials = &search_trials(screen->search)->points;

    catch_up(screen);
    for (size_t trial = 0; trial < trials->count; trial++)
        enrol(screen, points_at(trials, trial));
    if (!search_propose(screen->scout))
        return false;
    memcpy(point, points_at(points, points->count - 1), points->width * sizeof *point);
    enrol(screen, point);
    return true;
}

static bool start_trial(Screen *screen, const Level *point)
{
    if (!search_insist(screen->search, point))
        return false;
    size_t index = note_trial(screen, search_trials(screen->search)->points.count - 1);
    /* Its twins must leave the rows. */
    for (size_t i = 0; i < screen->nominees.count; i++)
        screen->is_stale |= i != index && twin_trial_of(screen, i) == twin_trial_of(screen, index);
    return true;
}

bool screen_propose(Screen *screen)
{
    Level point[MAX_SEARCH_AXES];

    catch_up(screen);
    if (screen->described.rows.count && model_propose(screen->model, point) && start_trial(screen, point))
        return true;
    for (size_t i = 0; i < screen->nominees.count; i++)
        if (is_worth_a_trial(screen, i) && start_trial(screen, points_at(nominated(screen), i)))
            return true;
    if (screen_nominate(screen, point))
        return start_trial(screen, point);
    for (size_t i = 0; i < screen->nominees.count; i++)
        if (start_trial(screen, points_at(nominated(screen), i)))
            return true;
    return false;
}
