/* Scores the search with and without previews, on spaces that were measured whole:
 *     kfarm run suites/timing/sgemm.yaml --on gpu --json > sgemm.json; tune_previews sgemm.json...
 * As in `kfarm tune`, two batches are under way. The score is the mean of optimum / best found. */
#include "plan/search/screen.h"

#include "common/base/path.h"

#include <math.h>

enum { SEEDS = 100, BATCH = 2 };
static const size_t budgets[] = {15, 25, 40};

typedef struct {
    Domain domain;
    const json_t *results; /* beside the rows */
} Space;

static void set_level(Arena *arena, Domain *domain, const char *name, const char *label, Level *point)
{
    size_t index = 0, level = 0;

    while (index < domain->axes.count && !text_equal(domain->axes.items[index].name, name))
        index++;
    if (index == domain->axes.count)
        VEC_PUSH(arena, domain->axes, (DomainAxis){.name = name});
    Strings *labels = &domain->axes.items[index].labels;
    while (level < labels->count && !text_equal(labels->items[level], label))
        level++;
    if (level == labels->count)
        VEC_PUSH(arena, *labels, label);
    point[index] = (Level)level;
}

static void locate(Arena *arena, Domain *domain, const json_t *result, Level *point)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(result, "params"), name, value)
        set_level(arena, domain, name, arena_printf(arena, "%g", json_number_value(value)), point);
    json_object_foreach (json_object_get(result, "passes"), name, value)
        set_level(arena, domain, name, json_string_value(value), point);
    set_level(arena, domain, "flags", json_get_string(result, "flags"), point);
    set_level(arena, domain, "backend", json_get_string(result, "backend"), point);
}

static Space read_space(Arena *arena, const json_t *results)
{
    Space space = {.domain.is_listed = true, .results = results};
    Level(*points)[MAX_SEARCH_AXES] = arena_alloc(arena, json_array_size(results), sizeof *points);

    JSON_FOR_EACH (result, results)
        locate(arena, &space.domain, result, points[result_index]);
    space.domain.rows.width = space.domain.axes.count;
    for (size_t i = 0; i < json_array_size(results); i++)
        points_add(&space.domain.rows, points[i]);
    size_t params = json_object_size(json_object_get(json_array_get(results, 0), "params"));
    VEC_FOR_EACH (axis, space.domain.axes) {
        if ((size_t)(axis - space.domain.axes.items) == params)
            break;
        double *numbers = ARENA_ARRAY(arena, double, axis->labels.count);
        for (size_t level = 0; level < axis->labels.count; level++)
            numbers[level] = strtod(axis->labels.items[level], NULL);
        axis->numbers = numbers;
    }
    return space;
}

static const json_t *result_at(const Space *space, const Level *point)
{
    return json_array_get(space->results, points_find(&space->domain.rows, point));
}

static void preview(const Space *space, Screen *screen, const Level *point)
{
    const json_t *result = result_at(space, point);
    json_t *launch = json_pack("[OO]", json_object_get(result, "grid"), json_object_get(result, "block"));

    screen_describe(screen, point, result, json_hash(launch).hex);
    json_decref(launch);
}

/* Adds the score at each budget to `sums`. */
static void play(const Space *space, uint64_t seed, bool previews, double *sums)
{
    Search *search = search_new(&space->domain, STRATEGY_MODEL, 1, seed);
    Screen *screen = previews ? screen_new(&space->domain, search, seed) : NULL;
    const Trials *trials = search_trials(search);
    double optimum = INFINITY, best = INFINITY;
    Level nominees[NOMINEES_PER_TRIAL * BATCH * BATCHES_PER_ROUND][MAX_SEARCH_AXES];

    JSON_FOR_EACH (result, space->results)
        optimum = fmin(optimum, json_get_figure(result, "time_us"));
    for (size_t batch = 0, nominated = 0, told = 0, next = 0; next < COUNT_OF(budgets); batch++) {
        size_t earlier = trials->points.count;
        for (size_t i = 0; i < BATCH && (screen ? screen_propose(screen) : search_propose(search));)
            i++;
        while (screen && batch % BATCHES_PER_ROUND == 0 && nominated < COUNT_OF(nominees) &&
               screen_nominate(screen, nominees[nominated]))
            nominated++;
        for (size_t i = 0; (batch + 1) % BATCHES_PER_ROUND == 0 && i < nominated; i++)
            preview(space, screen, nominees[i]);
        nominated *= (batch + 1) % BATCHES_PER_ROUND != 0;
        for (; told < earlier && next < COUNT_OF(budgets); told++) {
            Costs costs = {{json_get_figure(result_at(space, points_at(&trials->points, told)), "time_us")}};
            search_tell(search, told, isnan(costs.of[0]) ? NULL : &costs);
            if (screen)
                preview(space, screen, points_at(&trials->points, told));
            best = fmin(best, costs.of[0]);
            if (told + 1 == budgets[next])
                sums[next++] += optimum / best;
        }
    }
    screen_free(screen);
    search_free(search);
}

int main(int argc, char **argv)
{
    printf("%-20s %5s", "space", "rows");
    for (size_t i = 0; i < COUNT_OF(budgets); i++)
        printf("  %zu trials, previews", budgets[i]);
    for (int file = 1; file < argc; file++) {
        json_t *run = json_load_file(argv[file], 0, NULL), *results = json_object_get(run, "results");
        double plain[COUNT_OF(budgets)] = {0}, previewed[COUNT_OF(budgets)] = {0};
        if (json_array_size(results) < budgets[COUNT_OF(budgets) - 1]) {
            fprintf(stderr, "\n%s is no run with enough results\n", argv[file]);
            return ERROR_INPUT;
        }
        Arena *arena = arena_new();
        Space space = read_space(arena, results);
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            play(&space, seed, false, plain);
            play(&space, seed, true, previewed);
        }
        printf("\n%-20s %5zu", path_name(argv[file]), space.domain.rows.count);
        for (size_t i = 0; i < COUNT_OF(budgets); i++)
            printf("%11.3f%10.3f", plain[i] / SEEDS, previewed[i] / SEEDS);
        points_clear(&space.domain.rows);
        arena_free(arena);
        json_decref(run);
    }
    putchar('\n');
    return 0;
}
