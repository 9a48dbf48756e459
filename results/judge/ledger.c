#include "results/judge/ledger.h"

#include "results/judge/provenance.h"

#include <inttypes.h>

typedef struct {
    char text[24];
} Key;

static Key key_of(const json_t *row, const char *field)
{
    Key key;

    snprintf(key.text, sizeof key.text, "%" PRId64, json_get_int(row, field));
    return key;
}

static json_t *index_by(const json_t *rows, const char *field)
{
    json_t *index = json_object();

    JSON_FOR_EACH (row, rows)
        json_object_set(index, json_get_text(row, field) ? json_get_string(row, field) : key_of(row, field).text, row);
    return index;
}

void ledger_attach_standards(const json_t *run, const json_t *stored)
{
    json_t *owners = index_by(json_object_get(run, "results"), "position");
    json_t *results = index_by(json_object_get(stored, "results"), "id");

    JSON_FOR_EACH (standard, json_object_get(stored, "standards")) {
        json_t *owner = json_object_get(owners, key_of(standard, "position").text);
        json_t *result = json_object_get(results, key_of(standard, "result").text);
        if (!json_object_get(owner, "standards"))
            json_object_set_new(owner, "standards", json_object());
        json_object_set(json_object_get(owner, "standards"), json_get_string(standard, "metric"),
                        result ? result : json_null());
    }
    json_decref(owners);
    json_decref(results);
}

static bool is_regression(const json_t *change)
{
    return text_equal(json_get_text(change, "verdict"), "regression");
}

/* A known regression that has grown is news again. A time never repeats, so it has to grow by what counts. */
static bool has_grown(const Rules *rules, const Change *change, const json_t *known)
{
    double rise = json_get_figure(change->json, "new") - json_get_figure(known, "new");

    if (change->metric == METRIC_STATUS)
        return !results_agree(change->json, known, "new");
    if (change->metric == METRIC_TIME_US)
        return json_get_figure(change->json, "remeasured_ratio") / json_get_figure(known, "remeasured_ratio") >
               1 + rules->step[METRIC_TIME_US];
    return change->metric != METRIC_COMPILE_MS &&
           (change->metric == METRIC_OCCUPANCY ? -rise : rise) >= rules->step[change->metric];
}

/* It took more than one night's move to break the rule. */
static bool has_drifted(const Rules *rules, const Change *change, const Pair *pair)
{
    const char *name = metric_names[change->metric];
    double last = json_get_figure(pair->old, name), now = json_get_figure(change->new, name);

    if (change->old == pair->old || !is_regression(change->json) || change->metric == METRIC_COMPILE_MS)
        return false;
    return change->metric == METRIC_TIME_US
               ? now / last - 1 < rules->step[METRIC_TIME_US] / 2
               : rules_judge(rules, change->metric, pair->old, change->new).move == MOVE_SLIGHT;
}

static void date_change(Arena *arena, const Comparison *comparison, const Change *change, const json_t *known)
{
    bool is_known =
        known && results_agree(known, change->json, "verdict") && !has_grown(&comparison->rules, change, known);

    json_object_set(change->json, "since",
                    is_known ? json_object_get(known, "since") : json_object_get(comparison->report, "new"));
    json_set_text(change->json, "repair", NULL);
    if (!is_known && has_drifted(&comparison->rules, change, change->pair))
        json_set_text(change->json, "rule",
                      arena_printf(arena, "slow drift: %s", json_get_string(change->json, "rule")));
    if (!is_known)
        return;
    json_object_set(change->json, "rule", json_object_get(known, "rule"));
    json_object_set(change->json, "repair", json_object_get(known, "repair"));
    if (json_get_text(known, "stage"))
        json_object_set(change->json, "stage", json_object_get(known, "stage"));
}

static Move move_of(const Comparison *comparison, const Pair *pair, Metric metric)
{
    return result_has_status(pair->new, STATUS_NOT_RUN)
               ? MOVE_UNKNOWN
               : rules_judge(&comparison->rules, metric, compare_standard(pair, metric), pair->new).move;
}

void ledger_carry_over(Arena *arena, const Comparison *comparison, const json_t *previous)
{
    json_t *known = index_by(json_object_get(previous, "changes"), "id");

    VEC_FOR_EACH (change, comparison->changes)
        date_change(arena, comparison, change, json_object_get(known, json_get_string(change->json, "id")));
    for (size_t i = 0; json_object_size(known) && i < comparison->pairs.count; i++) {
        const Pair *pair = &comparison->pairs.items[i];
        for (Metric metric = 0; pair->new &&metric < METRIC_COUNT; metric++) {
            json_t *open = move_of(comparison, pair, metric) == MOVE_UNKNOWN
                               ? json_object_get(known, compare_change_id(pair->new, metric).hex)
                               : NULL;
            if (is_regression(open) && !json_get_text(open, "accepted"))
                json_array_append(json_object_get(comparison->report, "changes"), open);
        }
    }
    json_decref(known);
}

/* An acceptance lapses once the standard has moved past it, so it does not cover a later regression of that figure. */
void ledger_accept(const Comparison *comparison, const json_t *acceptances)
{
    json_t *by_change = index_by(acceptances, "change");

    VEC_FOR_EACH (change, comparison->changes) {
        const json_t *accepted = json_object_get(by_change, json_get_string(change->json, "id"));
        if (!accepted || !is_regression(change->json) ||
            json_get_int(change->old, "run") >= json_get_int(accepted, "run"))
            continue;
        json_t *plain = json_copy(change->new);
        json_object_del(plain, "remeasured");
        if (rules_judge(&comparison->rules, change->metric, accepted, plain).move != MOVE_WORSE)
            json_object_set(change->json, "accepted", json_object_get(accepted, "note"));
        json_decref(plain);
    }
    json_decref(by_change);
}

static void hold(json_t *standards, const Pair *pair, Metric metric)
{
    const json_t *standard = compare_standard(pair, metric);

    json_array_append_new(standards, json_pack("[OsO]", json_object_get(pair->new, "position"), metric_names[metric],
                                               standard ? json_object_get(standard, "id") : json_null()));
}

json_t *ledger_standards(const Comparison *comparison)
{
    json_t *standards = json_array();

    VEC_FOR_EACH (change, comparison->changes)
        if (is_regression(change->json) && !json_get_text(change->json, "accepted"))
            hold(standards, change->pair, change->metric);
    VEC_FOR_EACH (pair, comparison->pairs) {
        for (Metric metric = 0; pair->new && !result_has_status(pair->new, STATUS_SKIPPED) && metric < METRIC_COUNT;
             metric++) {
            const json_t *figure = json_object_get(compare_standard(pair, metric), metric_names[metric]);
            Move move = figure && !json_is_null(figure) ? move_of(comparison, pair, metric) : MOVE_UNLIKE;
            if (move == MOVE_SLIGHT || move == MOVE_UNKNOWN)
                hold(standards, pair, metric);
        }
    }
    return standards;
}
