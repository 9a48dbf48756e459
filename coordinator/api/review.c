#include "coordinator/api/review.h"

#include "common/base/path.h"
#include "common/base/yaml.h"
#include "plan/search/effects.h"
#include "plan/search/objectives.h"
#include "results/judge/finals.h"
#include "results/store/details.h"

#include <math.h>
#include <string.h>

enum { MOST_FINALS = 1000 };

/* A flag's axis is what stands before its value. */
static void add_flags(Arena *arena, const char *flags, json_t *values)
{
    for (char *rest = arena_strdup(arena, flags), *flag; (flag = strtok_r(NULL, " ", &rest));) {
        while (*rest && (*rest != '-' || text_equal(flag, "-Xptxas")))
            flag = arena_printf(arena, "%s %s", flag, strtok_r(NULL, " ", &rest) ?: "");
        size_t stem = strcspn(flag, "=");
        while (!strchr(flag, '=') && stem > 1 && strchr("0123456789 ", flag[stem - 1]))
            stem--;
        json_set_text(values, arena_copy(arena, flag, stem), flag);
    }
}

/* {axis: its value in this trial} */
static json_t *values_of(Arena *arena, const json_t *result)
{
    json_t *values = json_pack("{sO}", "backend", json_object_get(result, "backend"));

    if (json_get_text(result, "rival"))
        json_object_set(values, "rival", json_object_get(result, "rival"));
    json_object_update(values, json_object_get(result, "params"));
    json_object_update(values, json_object_get(result, "passes"));
    add_flags(arena, json_get_string(result, "flags"), values);
    return values;
}

static Level level_of(Arena *arena, DomainAxis *axis, const json_t *value)
{
    Text text = {0};
    size_t level = 0;

    json_write_plain(&text, value);
    while (level < axis->labels.count && !text_equal(axis->labels.items[level], text_string(&text)))
        level++;
    if (level == axis->labels.count)
        VEC_PUSH(arena, axis->labels, arena_strdup(arena, text_string(&text)));
    text_free(&text);
    return (Level)level;
}

static json_t *estimate_effects(Arena *arena, const json_t *results, const Costs *costs)
{
    json_t *settings = json_array(), *axes = json_object(), *unused;
    Domain domain = {0};
    const char *name;

    JSON_FOR_EACH (result, results) {
        json_array_append_new(settings, values_of(arena, result));
        json_object_update(axes, json_array_get(settings, result_index));
    }
    json_object_foreach (axes, name, unused)
        if (domain.axes.count < MAX_SEARCH_AXES)
            VEC_PUSH(arena, domain.axes, (DomainAxis){.name = name});
    Trials trials = {.points.width = domain.axes.count, .objectives = 1};
    JSON_FOR_EACH (values, settings) {
        Level point[MAX_SEARCH_AXES];
        for (size_t i = 0; i < domain.axes.count; i++)
            point[i] = level_of(arena, &domain.axes.items[i], json_object_get(values, domain.axes.items[i].name));
        if (isfinite(costs[values_index].of[0]) && points_add(&trials.points, point))
            VEC_PUSH(arena, trials.costs, costs[values_index]);
    }
    json_t *found = effects_json(effects_estimate(arena, &domain, &trials));
    points_clear(&trials.points);
    json_decref(axes);
    json_decref(settings);
    return found;
}

typedef struct {
    const json_t *result;
    Costs costs;
    double speedup;
    bool is_finalist;
} Entrant;

static bool is_baseline(const json_t *result)
{
    return text_equal(json_get_text(result, "variant"), json_get_text(result, "baseline"));
}

/* As `kfarm tune` ranks them: the finals decide, then the costs, then speed; the baseline wins a tie. */
static bool beats(const Entrant *a, const Entrant *b)
{
    if (a->is_finalist != b->is_finalist)
        return a->is_finalist;
    for (size_t i = 0; !a->is_finalist && i < MAX_OBJECTIVES; i++)
        if (a->costs.of[i] != b->costs.of[i])
            return a->costs.of[i] < b->costs.of[i];
    return a->speedup > b->speedup || (!(a->speedup < b->speedup) && is_baseline(a->result));
}

static Entrant find_winner(const json_t *results, const Costs *costs, Results finals, double baseline_us)
{
    Entrant best = {.speedup = NAN};

    JSON_FOR_EACH (result, results) {
        double beside = json_get_figure(result, "baseline_time_us");
        Finalist again = finals_judge(finals, json_get_text(result, "variant"));
        Entrant entrant = {result, costs[result_index], again.speedup, again.rounds > 0};
        if (!entrant.is_finalist)
            entrant.speedup = (isnan(beside) ? baseline_us : beside) / json_get_figure(result, "time_us");
        if (isfinite(entrant.costs.of[0]) && !again.failure && (!best.result || beats(&entrant, &best)))
            best = entrant;
    }
    return best;
}

static void add_keys(json_t *names, const Yaml *map)
{
    for (size_t i = 0; map && i < map->keys.count; i++)
        json_array_append_new(names, json_text(map->keys.items[i]->text));
}

/* A result lists params and vars alike; only the stored suite tells them apart. */
static json_t *find_vars(Arena *arena, Db *db, int64_t run, const char *suite_path, const json_t *trial)
{
    json_t *sources = details_sources(db, run, json_get_string(trial, "suite")), *vars = json_array();

    JSON_FOR_EACH (source, sources) {
        if (!text_equal(json_get_text(source, "path"), path_name(suite_path)))
            continue;
        json_t *file = details_text(db, json_get_string(source, "hash"), YAML_MAX_BYTES);
        const char *text = json_get_string(file, "text");
        const Yaml *suite = yaml_parse(arena, suite_path, text, strlen(text), &(Error){0});
        YamlList cases = yaml_as_list(arena, yaml_get(suite, "cases"));
        add_keys(vars, yaml_get(yaml_get(suite, "defaults"), "vars"));
        VEC_FOR_EACH (c, cases)
            if (cases.count == 1 ||
                (yaml_get(*c, "name") && text_equal(yaml_get(*c, "name")->text, json_get_text(trial, "case"))))
                add_keys(vars, yaml_get(*c, "vars"));
        json_decref(file);
    }
    json_decref(sources);
    return vars;
}

static Strings read_objectives(Arena *arena, const json_t *settings)
{
    Strings objectives = {0};

    JSON_FOR_EACH (list, json_object_get(settings, "objective"))
        if (json_is_string(list))
            objectives_parse(arena, json_string_value(list), &objectives, &(Error){0});
    if (!objectives.count)
        VEC_PUSH(arena, objectives, OBJECTIVE_TIME);
    return objectives;
}

void review_search(Db *db, const json_t *settings, json_t *view)
{
    Arena *arena = arena_new();
    int64_t run = json_get_int(json_object_get(view, "run"), "run");
    json_t *results = json_object_get(view, "results"),
           *finals = details_results(db, details_finals(db, run), MOST_FINALS, ROWS_AS_VALUES);
    Strings objectives = read_objectives(arena, settings);
    Costs *costs = ARENA_ARRAY(arena, Costs, json_array_size(results));
    double baseline_us = NAN;

    JSON_FOR_EACH (result, results)
        if (is_baseline(result) && isnan(baseline_us))
            baseline_us = json_get_figure(result, "time_us");
    JSON_FOR_EACH (result, results) {
        if (!objectives_costs(objectives, result, baseline_us, &costs[result_index]))
            costs[result_index].of[0] = INFINITY;
        json_set_figure(result, "cost", costs[result_index].of[0]);
    }
    Entrant winner = find_winner(results, costs, results_from_json(arena, finals), baseline_us);
    json_object_update_new(
        view, json_pack("{sosososO?sosb}", "objectives", json_strings(objectives), "effects",
                        estimate_effects(arena, results, costs), "vars",
                        find_vars(arena, db, run, json_get_string(settings, "suite"), json_array_get(results, 0)),
                        "winner", json_object_get(winner.result, "position"), "speedup", json_figure(winner.speedup),
                        "timed_again", winner.is_finalist));
    json_decref(finals);
    arena_free(arena);
}
