#include "workflows/regress/lineup.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "workflows/regress/second_look.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

#include <math.h>

static json_t *keep(Lineup *lineup, json_t *value)
{
    json_array_append_new(lineup->kept, value);
    return value;
}

static bool read_recipes(const RunRequest *request, Recipes *recipes, Error *err)
{
    Recipes named;

    if (!pin_read_names(request, &named, err))
        return false;
    *recipes = request->toolchains.count ? (Recipes){0} : named;
    VEC_FOR_EACH (spec, request->toolchains)
        VEC_PUSH(request->arena, *recipes, recipes_choose(named, *spec));
    return recipes->count || error_input(err, "name the toolchains with --toolchain, the oldest first");
}

/* The agent is given no toolchain of its own: two builds of one release would have the same name there. */
static bool start(Lineup *lineup, Error *err)
{
    RunRequest *request = &lineup->request;
    const char *summary;
    uint64_t variants;

    if (request->archs.count > 1)
        return error_input(err, "--arch takes one architecture here");
    request->toolchains = (Strings){0};
    request->place = place_scratch(request->place);
    signals_catch();
    if (!(lineup->client = client_start(request, err)) ||
        !targets_choose(lineup->client, request, &lineup->plan, &summary, err))
        return false;
    return (lineup->metric != METRIC_TIME_US || lineup->plan.targets.items[0].on == TARGET_GPU ||
            error_system(err, "times are compared only as measured on a GPU, and there is none for this")) &&
           plan_validate(&lineup->plan, &variants, err);
}

static bool pin_all(Lineup *lineup, Recipes recipes, Error *err)
{
    Arena *arena = lineup->request.arena;
    Needs like = lineup->plan.targets.items[0];

    lineup->plan.targets.count = 0;
    VEC_FOR_EACH (recipe, recipes) {
        Pinned pinned;
        bool is_there = pin_recipe(lineup->client, &lineup->request, recipe, NULL, &pinned, err) &&
                        (pinned.offer.hash || error_system(err, "the farm lacks the toolchain %s", pinned.offer.name));
        /* A mistyped name is the user's to mend; a broken build among many is only in the way. */
        if (!is_there && (err->kind != ERROR_SYSTEM || recipes.count <= 2 || signals_stop_request()))
            return false;
        if (!is_there) {
            log_warning("%s is left out: %s", recipe_title(recipe), err->text);
            continue;
        }
        Needs needs = pin_needs(&lineup->request, &pinned, like.arch);
        needs.on = like.on;
        needs.sm_count = like.sm_count;
        VEC_PUSH(arena, lineup->toolchains, pinned);
        VEC_PUSH(arena, lineup->plan.targets, needs);
    }
    return true;
}

static Lineup lineup_of(const RunRequest *request, Metric metric)
{
    Lineup lineup = {.request = *request, .metric = metric, .rules = rules_exact(), .kept = json_array()};

    for (Metric other = 0; other < METRIC_COUNT; other++)
        lineup.rules.step[other] = other == metric ? lineup.rules.step[other] : INFINITY;
    return lineup;
}

bool lineup_open(Lineup *lineup, const RunRequest *request, Metric metric, Error *err)
{
    Recipes recipes;

    *lineup = lineup_of(request, metric);
    if (!metric_can_be_followed(metric))
        return error_input(err, "--metric takes the status, a resource figure or a time, and not %s",
                           metric_names[metric]);
    if (!read_recipes(request, &recipes, err) || !submit_prepare(request, &lineup->plan, err) || !start(lineup, err) ||
        !pin_all(lineup, recipes, err))
        return false;
    inquiry_open(&lineup->inquiry, lineup->client, &lineup->request, &lineup->plan);
    return true;
}

bool lineup_join(Lineup *lineup, Client *client, const RunRequest *request, const Needs *needs, Metric metric,
                 Error *err)
{
    *lineup = lineup_of(request, metric);
    if (!submit_prepare(request, &lineup->plan, err))
        return false;
    VEC_PUSH(request->arena, lineup->plan.targets, *needs);
    inquiry_open(&lineup->inquiry, client, &lineup->request, &lineup->plan);
    return true;
}

void lineup_close(Lineup *lineup)
{
    inquiry_close(&lineup->inquiry);
    client_close(lineup->client);
    inputs_free(lineup->plan.inputs);
    json_decref(lineup->kept);
}

/* A probe of a case's arguments is no variant. */
static bool list_tasks(void *variants, json_t *job, Error *err)
{
    (void)err;
    JSON_FOR_EACH (task, json_object_get(job, "tasks"))
        if (json_get_text(json_object_get(task, "identity"), "variant"))
            json_array_append(variants, json_object_get(task, "identity"));
    json_decref(job);
    return true;
}

json_t *lineup_variants(Lineup *lineup, Error *err)
{
    Plan first = lineup->plan;
    json_t *variants = keep(lineup, json_array());

    first.targets.count = 1;
    return plan_emit(&first, list_tasks, variants, err) ? variants : NULL;
}

/* A lab's result has nothing where a variant is identified. */
static void identify(json_t *result, const json_t *variant)
{
    static const char *const fields[] = {"suite",  "case",    "rival",   "entry",   "params",      "flags",
                                         "passes", "backend", "variant", "sizes",   "source_hash", "headers_hash",
                                         "timing", "grid",    "block",   "baseline"};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set(result, fields[i], json_object_get(variant, fields[i]));
}

json_t *lineup_try(Lineup *lineup, size_t toolchain, const json_t *variants, Error *err)
{
    Lab *lab = &lineup->inquiry.lab;
    Recalled recalled;

    lab->plan.options.drops_code = false;
    JSON_FOR_EACH (variant, variants) {
        if (!recall_variant(lab->arena, &lineup->plan, &lineup->plan.targets.items[toolchain], variant, &recalled, err))
            return NULL;
        lab_add(lab, &recalled.needs, inquiry_yardsticks(&recalled), &recalled.variant, 1);
    }
    lab->plan.options.drops_code = true;
    lab_add_files(lab, &lineup->plan);
    json_t *results = keep(lineup, lab_run(lab, err));
    JSON_FOR_EACH (result, results)
        identify(result, json_array_get(variants, result_index));
    return results;
}

bool lineup_has_figure(const Lineup *lineup, const json_t *result)
{
    Result typed = result_from_json(result);

    return result_tried(&typed) &&
           (lineup->metric == METRIC_STATUS || !isnan(result_figure(&typed, metric_fields[lineup->metric])));
}

bool lineup_compare(Lineup *lineup, json_t *old, json_t *new, Comparison *comparison, Error *err)
{
    Arena *arena = lineup->request.arena;

    *comparison = compare_start(arena, &(Evidence){.rules = lineup->rules,
                                                   .past = standings_of_run(arena, results_from_json(arena, old)),
                                                   .results = results_from_json(arena, new)});
    keep(lineup, comparison->report);
    if (!second_look(&lineup->inquiry, comparison, lineup->kept, err))
        return false;
    compare_judge(arena, comparison, NULL);
    const char *problem = json_get_text(comparison->report, "problem");
    return !problem || error_system(err, "a result could not be confirmed: %s", problem);
}

const char *lineup_gap(const Comparison *comparison)
{
    return json_get_text(json_array_get(json_object_get(comparison->report, "gaps"), 0), "reason");
}

const Change *lineup_worst(const Comparison *comparison)
{
    const Change *better = NULL;

    VEC_FOR_EACH (change, comparison->changes) {
        if (change->old && change_is_open(change->json))
            return change;
        better = better ?: change->old ? change : NULL;
    }
    return better;
}

json_t *lineup_only(Lineup *lineup, const json_t *result)
{
    return keep(lineup, json_pack("[O]", result));
}
