#include "results/judge/change.h"

#include "results/judge/provenance.h"
#include "results/judge/time_rule.h"
#include "results/judge/verdict.h"

#include <math.h>

enum { ID_DIGITS = 12 };

static Hash id_of(const char *key, const char *aspect)
{
    Text text = {0};

    text_printf(&text, "%s\n%s", key, aspect);
    Hash id = hash_string(text.data);
    id.hex[ID_DIGITS] = '\0';
    text_free(&text);
    return id;
}

Hash change_id(const Result *result, Metric metric)
{
    Arena *arena = arena_new();
    Hash id = id_of(metric == METRIC_VARIANT ? RESULT_KEY(arena, result, RESULT_SUITE, RESULT_CASE, RESULT_ARCH)
                                             : RESULT_KEY(arena, result, VARIANT_FIELDS, RESULT_TOOLCHAIN),
                    metric_names[metric]);

    arena_free(arena);
    return id;
}

Hash change_gap_id(const char *night, const char *reason)
{
    return id_of(night, reason);
}

json_t *change_identity(const Result *result)
{
    static const ResultField fields[] = {RESULT_SUITE,   RESULT_CASE,      RESULT_RIVAL,   RESULT_ENTRY, RESULT_PARAMS,
                                         RESULT_FLAGS,   RESULT_PASSES,    RESULT_BACKEND, RESULT_ARCH,  RESULT_SIZES,
                                         RESULT_VARIANT, RESULT_TOOLCHAIN, RESULT_DEVICE};
    json_t *identity = json_object();

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(identity, result_fields[fields[i]].key, result_get(result, fields[i]));
    return identity;
}

static json_t *place_of(const Result *result)
{
    return result && result->position >= 0
               ? json_pack("{sIsI}", "run", (json_int_t)result->run, "position", (json_int_t)result->position)
               : json_null();
}

/* A figure is a number or a text, so a list of notes is joined. */
static json_t *figure_of(Arena *arena, const Result *result, Metric metric)
{
    json_t *figure = result_get(result, metric_fields[metric]);
    Strings notes = {0};

    if (!json_is_array(figure))
        return figure;
    JSON_FOR_EACH (note, figure)
        VEC_PUSH(arena, notes, json_string_value(note) ?: "");
    json_t *joined = json_text(notes.count ? strings_join(arena, notes, "; ") : NULL);
    json_decref(figure);
    return joined;
}

/* Where the two binaries took turns and did not differ, the time moved with the driver. */
static const char *proven_stage(const Rules *rules, Metric metric, const Result *old, const Result *new, double ratio)
{
    if (!old || metric == METRIC_COMPILE_MS || metric == METRIC_CHECK)
        return NULL;
    return fabs(ratio - 1) < rules->step[METRIC_TIME_US] ? "driver" : results_stage(old, new);
}

json_t *change_new(Arena *arena, const Rules *rules, const Pair *pair, Metric metric, Move move)
{
    const Result *old = pair_standard(pair, metric), *new = pair->new;
    const json_t *rounds = metric == METRIC_TIME_US ? pair->look.rounds : NULL;
    json_t *change = change_identity(new);

    json_set_text(change, "id", change_id(new, metric).hex);
    json_set_text(change, "metric", metric_names[metric]);
    json_object_set_new(change, "old", figure_of(arena, old, metric));
    json_object_set_new(change, "new", figure_of(arena, new, metric));
    json_set_text(change, "verdict", move == MOVE_WORSE ? "regression" : "improvement");
    json_set_text(change, "rule", rules_describe(arena, rules, metric, move));
    json_set_text(change, "stage", proven_stage(rules, metric, old, new, time_rule_ratio(rounds)));
    json_set_text(change, "resources_from", new->resources_from);
    json_object_set_new(change, "old_result", place_of(old));
    json_object_set_new(change, "new_result", place_of(new));
    json_set_text(change, "accepted", NULL);
    if (rounds)
        json_set_figure(change, "remeasured_ratio", time_rule_ratio(rounds));
    return change;
}

json_t *change_of_estimate(const Result *old, const Result *new)
{
    json_t *entry = change_identity(new);

    json_set_figure(entry, "old", old->time_us);
    json_set_figure(entry, "new", new->time_us);
    json_object_set_new(entry, "old_result", place_of(old));
    json_object_set_new(entry, "new_result", place_of(new));
    return entry;
}

static bool have_same(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* A known regression that has grown is news again. A time never repeats, so it has to grow by what counts. */
static bool has_grown(const Rules *rules, Metric metric, const json_t *change, const json_t *known)
{
    double rise = json_get_figure(change, "new") - json_get_figure(known, "new");

    if (metric == METRIC_TIME_US)
        return json_get_figure(change, "remeasured_ratio") / json_get_figure(known, "remeasured_ratio") >
               1 + rules->step[METRIC_TIME_US];
    if (metric_is_resource(metric))
        return rise * result_fields[metric_fields[metric]].worse >= rules->step[metric];
    return metric != METRIC_COMPILE_MS && !have_same(change, known, "new");
}

/* It took more than one night's move to break the rule. */
static bool has_drifted(const Rules *rules, const Pair *pair, Metric metric)
{
    const Result *last = pair_last(pair);

    if (!last || last == pair_standard(pair, metric))
        return false;
    if (metric == METRIC_TIME_US)
        return pair->new->time_us / last->time_us - 1 < rules->step[METRIC_TIME_US] / 2;
    return metric_is_resource(metric) && rules_judge(rules, metric, last, pair->new, NULL).move == MOVE_SLIGHT;
}

void change_date(Arena *arena, const Rules *rules, const Pair *pair, Metric metric, const json_t *known, json_t *change)
{
    static const char *const findings[] = {"repair", "commit", "subject", "commit_url", "suspects"};

    json_set_int(change, "since", pair->new->run);
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        json_set_text(change, findings[i], NULL);
    if (known && have_same(known, change, "verdict") && !has_grown(rules, metric, change, known)) {
        json_object_set(change, "since", json_object_get(known, "since"));
        json_object_set(change, "rule", json_object_get(known, "rule"));
        for (size_t i = 0; i < COUNT_OF(findings); i++)
            json_object_set(change, findings[i], json_object_get(known, findings[i]) ?: json_null());
        if (json_array_size(json_object_get(known, "causes")) && have_same(known, change, "old_result") &&
            results_share_files(pair_last(pair), pair->new)) {
            json_object_set(change, "cause", json_object_get(known, "cause"));
            json_object_set(change, "causes", json_object_get(known, "causes"));
        }
        if (json_get_text(known, "stage"))
            json_object_set(change, "stage", json_object_get(known, "stage"));
    } else if (change_is_open(change) && has_drifted(rules, pair, metric)) {
        json_set_text(change, "rule", arena_printf(arena, "slow drift: %s", json_get_string(change, "rule")));
    }
}

json_t *change_carried(const Pair *pair, Metric metric)
{
    json_t *change = json_deep_copy(pair->past->open[metric].change);

    json_object_update_new(change, change_identity(pair->new ?: pair->past->last));
    json_set_text(change, "accepted", NULL);
    json_set_bool(change, "carried", true);
    return change;
}
