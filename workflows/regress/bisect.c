#include "workflows/regress/bisect.h"

#include "workflows/regress/blame.h"
#include "workflows/regress/lineup.h"

#include <string.h>

/* So few are walked in order, which finds the first move even where a later release took it back. */
enum { MOST_WALKED = 8 };

typedef struct {
    Lineup lineup;
    const json_t **results; /* of the variant under each toolchain; NULL until it is tried */
    size_t before, after;   /* the change lies between these two */
    const json_t *first;    /* the result that the others are judged against */
    const json_t *change;   /* from end to end */
} Bisection;

/* A config's name, or else the release; its path where two builds are of one release. */
static const char *title_of(const Bisection *bisection, size_t toolchain)
{
    const Pinned *pinned = &bisection->lineup.toolchains.items[toolchain];
    const char *name = pinned->offer.name;

    VEC_FOR_EACH (other, bisection->lineup.toolchains)
        if (other != pinned && text_equal(other->offer.name, name))
            return recipe_title(&pinned->pin.recipe);
    return !pinned->pin.recipe.name && text_starts_with(name, "cuda-") ? name + strlen("cuda-") : name;
}

static bool any_has_figure(const Lineup *lineup, const json_t *results)
{
    JSON_FOR_EACH (result, results)
        if (lineup_has_figure(lineup, result))
            return true;
    return false;
}

/* Moves `end` towards the other one until a toolchain builds the case, and gives its results. */
static json_t *find_end(Bisection *bisection, const json_t *variants, size_t *end, Error *err)
{
    Lineup *lineup = &bisection->lineup;

    for (json_t *results; (results = lineup_try(lineup, *end, variants, err));) {
        const json_t *result = bisection->results[*end] = json_array_get(results, 0);
        if (any_has_figure(lineup, results))
            return results;
        error_input(err, "fewer than two of the toolchains give this case a figure for %s. Under %s it is %s: %s",
                    metric_names[lineup->metric], title_of(bisection, *end), json_get_string(result, "status"),
                    json_get_string(result, "message"));
        *end = end == &bisection->before ? *end + 1 : *end - 1;
        if (bisection->before == bisection->after)
            break;
    }
    return NULL;
}

/* Of several variants, it follows the first that got worse, or else the first that got better. */
static bool check_ends(Bisection *bisection, Error *err)
{
    Lineup *lineup = &bisection->lineup;
    json_t *variants = lineup_variants(lineup, err);
    json_t *old = variants ? find_end(bisection, variants, &bisection->before, err) : NULL;
    json_t *new = old ? find_end(bisection, variants, &bisection->after, err) : NULL;
    Comparison comparison;

    if (!new || !lineup_compare(lineup, old, new, &comparison, err))
        return false;
    const Change *change = lineup_worst(&comparison);
    const char *lack = lineup_gap(&comparison) ?: json_get_text(comparison.report, "reason");
    if (!change && lack)
        return error_system(err, "%s and %s cannot be compared (%s)", title_of(bisection, bisection->before),
                            title_of(bisection, bisection->after), lack);
    bisection->change = change ? change->json : NULL;
    bisection->first = bisection->results[bisection->before] = change ? change->old->json : json_array_get(old, 0);
    bisection->results[bisection->after] = change ? change->new->json : json_array_get(new, 0);
    return true;
}

/* One of the untried toolchains between the two; 0 if there is none. */
static size_t next_to_try(const Bisection *bisection)
{
    size_t untried = 0;

    for (size_t i = bisection->before + 1; i < bisection->after; i++)
        untried += !bisection->results[i];
    size_t passed_over = bisection->lineup.toolchains.count <= MOST_WALKED ? 0 : untried / 2;
    for (size_t i = bisection->before + 1; i < bisection->after; i++)
        if (!bisection->results[i] && passed_over-- == 0)
            return i;
    return 0;
}

/* A failure that neither end has is another fault, which hides the one that is looked for. */
static bool tells_a_side(const Bisection *bisection, const json_t *result)
{
    Result typed = result_from_json(result);

    return lineup_has_figure(&bisection->lineup, result) &&
           (bisection->lineup.metric != METRIC_STATUS || !result_failed(&typed) ||
            typed.status == result_from_json(bisection->results[bisection->before]).status ||
            typed.status == result_from_json(bisection->results[bisection->after]).status);
}

static bool narrow(Bisection *bisection, Error *err)
{
    Lineup *lineup = &bisection->lineup;
    json_t *first = lineup_only(lineup, bisection->first);
    Comparison comparison;

    for (size_t at; (at = next_to_try(bisection));) {
        json_t *results = lineup_try(lineup, at, first, err);
        if (!results || !lineup_compare(lineup, first, results, &comparison, err))
            return false;
        bisection->results[at] = json_array_get(results, 0);
        const Change *change = lineup_worst(&comparison);
        bool has_moved = change && change_is_open(change->json) == change_is_open(bisection->change);
        if (tells_a_side(bisection, bisection->results[at]) && !lineup_gap(&comparison))
            *(has_moved ? &bisection->after : &bisection->before) = at;
    }
    return true;
}

static json_t *list_tried(const Bisection *bisection)
{
    json_t *tried = json_array();

    for (size_t i = 0; i < bisection->lineup.toolchains.count; i++) {
        const json_t *result = bisection->results[i];
        json_t *figure = json_object_get(result, metric_names[bisection->lineup.metric]);
        if (result)
            json_array_append_new(tried, json_pack("{sosOsOsO}", "toolchain", json_text(title_of(bisection, i)),
                                                   "figure", figure, "status", json_object_get(result, "status"),
                                                   "resources_from", json_object_get(result, "resources_from")));
    }
    return tried;
}

/* The change between the two neighbours, with its stage. A time may have moved too little there to be one. */
static json_t *find_stage(Bisection *bisection, Error *err)
{
    Lineup *lineup = &bisection->lineup;
    Comparison comparison;

    if (!lineup_compare(lineup, lineup_only(lineup, bisection->results[bisection->before]),
                        lineup_only(lineup, bisection->results[bisection->after]), &comparison, err) ||
        !blame_changes(&lineup->inquiry, &comparison, err))
        return NULL;
    json_t *change = json_deep_copy(comparison.changes.count ? comparison.changes.items[0].json : bisection->change);
    if (!comparison.changes.count)
        json_set_text(change, "stage", NULL);
    for (const char *const *key =
             (const char *const[]){"id", "toolchain", "old_result", "new_result", "accepted", NULL};
         *key; key++)
        json_object_del(change, *key);
    return change;
}

static json_t *conclude(Bisection *bisection, Error *err)
{
    bool is_fix = text_equal(json_get_text(bisection->change, "verdict"), "improvement");
    json_t *answer = json_pack("{snsnsnsnsnsssn}", "last_good", "first_bad", "last_bad", "first_good", "stage",
                               "metric", metric_names[bisection->lineup.metric], "verdict");

    if (bisection->change) {
        if (!narrow(bisection, err) || json_object_update_new(answer, find_stage(bisection, err)) != 0) {
            json_decref(answer);
            return NULL;
        }
        json_set_text(answer, is_fix ? "last_bad" : "last_good", title_of(bisection, bisection->before));
        json_set_text(answer, is_fix ? "first_good" : "first_bad", title_of(bisection, bisection->after));
    }
    json_object_set_new(answer, "tried", list_tried(bisection));
    return answer;
}

bool bisect_toolchains(const RunRequest *request, Metric metric, Bisected *bisected, Error *err)
{
    Bisection bisection = {0};
    bool ok = lineup_open(&bisection.lineup, request, metric, err) &&
              (bisection.lineup.toolchains.count >= 2 ||
               error_input(err, "bisect needs two or more --toolchain that work, the oldest first"));

    if (ok) {
        bisection.results = ARENA_ARRAY(request->arena, const json_t *, bisection.lineup.toolchains.count);
        bisection.after = bisection.lineup.toolchains.count - 1;
    }
    json_t *answer = ok && check_ends(&bisection, err) ? conclude(&bisection, err) : NULL;
    if (answer)
        *bisected = (Bisected){answer, title_of(&bisection, bisection.before), title_of(&bisection, bisection.after),
                               bisection.change != NULL, bisection.after - bisection.before > 1};
    lineup_close(&bisection.lineup);
    return answer != NULL;
}
