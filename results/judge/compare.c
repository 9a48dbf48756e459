#include "results/judge/compare.h"

#include "common/data/variant.h"
#include "results/judge/provenance.h"

#include <math.h>

enum { CHANGE_ID_DIGITS = 12 };

static const char *const identifying[] = {"suite",   "case", "rival", "entry",   "params",    "flags", "passes",
                                          "backend", "arch", "sizes", "variant", "toolchain", "device"};

static json_t *identity_of(const json_t *result)
{
    json_t *identity = json_object();

    for (size_t i = 0; i < COUNT_OF(identifying); i++)
        json_object_set(identity, identifying[i], json_object_get(result, identifying[i]));
    return identity;
}

static const char *key_of(Arena *arena, const json_t *result)
{
    const char *parts[] = {json_get_string(result, "suite"), json_get_string(result, "case"),
                           json_get_string(result, "variant"), json_get_string(result, "arch")};

    return strings_join(arena, (Strings){.items = parts, .count = COUNT_OF(parts)}, "\n");
}

/* {key: [result...]}; a run of several toolchains has several under one key. */
static json_t *index_of(Arena *arena, const json_t *run)
{
    json_t *index = json_object();

    JSON_FOR_EACH (result, json_object_get(run, "results")) {
        const char *key = key_of(arena, result);
        if (!json_object_get(index, key))
            json_object_set_new(index, key, json_array());
        json_array_append(json_object_get(index, key), result);
    }
    return index;
}

static json_t *partner_of(Arena *arena, const json_t *result, const json_t *own_run, const json_t *other_run)
{
    const char *key = key_of(arena, result);
    const json_t *others = json_object_get(other_run, key);

    if (json_array_size(others) == 1 && json_array_size(json_object_get(own_run, key)) == 1)
        return json_array_get(others, 0);
    JSON_FOR_EACH (other, others)
        if (text_equal(json_get_text(other, "toolchain"), json_get_text(result, "toolchain")))
            return other;
    return NULL;
}

/* A file of `sources` that no longer compiles has one result, in place of those of its kernels. */
static json_t *kernel_of_broken_file(Arena *arena, const json_t *file, const json_t *base)
{
    const char *prefix = arena_printf(arena, "%s:", json_get_string(file, "case"));

    if (!text_equal(json_get_text(file, "entry"), EVERY_KERNEL))
        return NULL;
    JSON_FOR_EACH (old, json_object_get(base, "results"))
        if (text_starts_with(json_get_string(old, "case"), prefix) && result_was_tried(old) &&
            json_equal(json_object_get(old, "suite"), json_object_get(file, "suite")) &&
            json_equal(json_object_get(old, "arch"), json_object_get(file, "arch")))
            return old;
    return NULL;
}

Comparison compare_start(Arena *arena, const Rules *rules, const json_t *base, const json_t *latest)
{
    json_t *old_by_key = index_of(arena, base), *new_by_key = index_of(arena, latest);
    Comparison comparison = {.rules = *rules,
                             .report = json_pack("{sIsIsbs{sisisisisi}s[]s[]s{}s[]}", "base",
                                                 (json_int_t)json_get_int(base, "run"), "new",
                                                 (json_int_t)json_get_int(latest, "run"), "complete",
                                                 json_get_bool(base, "complete") && json_get_bool(latest, "complete"),
                                                 "summary", "compared", 0, "helped", 0, "hurt", 0, "lost", 0, "gained",
                                                 0, "missing", "added", "not_compared", "changes")};

    comparison.rules.timed_pairs = 0;
    JSON_FOR_EACH (new, json_object_get(latest, "results")) {
        json_t *old = partner_of(arena, new, new_by_key, old_by_key);
        VEC_PUSH(arena, comparison.pairs, (Pair){old ? old : kernel_of_broken_file(arena, new, base), new});
        comparison.rules.timed_pairs += json_array_size(json_object_get(new, "samples_us")) > 0;
    }
    JSON_FOR_EACH (old, json_object_get(base, "results"))
        if (!partner_of(arena, old, old_by_key, new_by_key))
            VEC_PUSH(arena, comparison.pairs, (Pair){old, NULL});
    json_decref(old_by_key);
    json_decref(new_by_key);
    return comparison;
}

json_t *compare_standard(const Pair *pair, Metric metric)
{
    json_t *standard = json_object_get(json_object_get(pair->old, "standards"), metric_names[metric]);

    standard = standard ? standard : pair->old;
    return result_was_tried(standard) ? standard : NULL;
}

Hash compare_change_id(const json_t *result, Metric metric)
{
    Arena *arena = arena_new();
    Hash id = hash_string(arena_printf(arena, "%s\n%s\n%s", key_of(arena, result), json_get_string(result, "toolchain"),
                                       metric_names[metric]));

    id.hex[CHANGE_ID_DIGITS] = '\0';
    arena_free(arena);
    return id;
}

static void count(json_t *counts, const char *name)
{
    json_set_int(counts, name, json_get_int(counts, name) + 1);
}

static void list_unpaired(Comparison *comparison, const char *list, const json_t *result, const json_t *partner)
{
    json_t *item = identity_of(result);

    json_set_text(item, "reason", partner ? json_get_text(partner, "status") : "absent");
    json_array_append_new(json_object_get(comparison->report, list), item);
}

static json_t *place_of(const json_t *result)
{
    return json_object_get(result, "position") ? json_pack("{sOsO}", "run", json_object_get(result, "run"), "position",
                                                           json_object_get(result, "position"))
                                               : json_null();
}

static json_t *figure_of(const json_t *result, Metric metric)
{
    return result ? json_incref(json_object_get(result, metric_names[metric])) : json_null();
}

/* Where the two binaries took turns and did not differ, the time moved with the driver. */
static const char *proven_stage(const Rules *rules, Metric metric, const json_t *old, const json_t *new)
{
    const json_t *again = metric == METRIC_TIME_US ? json_object_get(new, "remeasured") : NULL;
    double ratio = rules_time_ratio(json_object_get(again, "old"), json_object_get(again, "new"));

    if (!old || metric == METRIC_COMPILE_MS)
        return NULL;
    return fabs(ratio - 1) < rules->step[METRIC_TIME_US] ? "driver" : results_stage(old, new);
}

static void add_change(Arena *arena, Comparison *comparison, const Pair *pair, Metric metric, Move move)
{
    json_t *old = compare_standard(pair, metric), *new = pair->new, *change = identity_of(new);
    const json_t *again = metric == METRIC_TIME_US ? json_object_get(new, "remeasured") : NULL;

    json_set_text(change, "id", compare_change_id(new, metric).hex);
    json_set_text(change, "metric", metric_names[metric]);
    json_object_set_new(change, "old", figure_of(old, metric));
    json_object_set_new(change, "new", figure_of(new, metric));
    json_set_text(change, "verdict", move == MOVE_WORSE ? "regression" : "improvement");
    json_set_text(change, "rule", rules_describe(arena, &comparison->rules, metric, move));
    json_set_text(change, "stage", proven_stage(&comparison->rules, metric, old, new));
    json_object_set(change, "resources_from", json_object_get(new, "resources_from"));
    json_object_set_new(change, "old_result", place_of(old));
    json_object_set_new(change, "new_result", place_of(new));
    json_set_text(change, "accepted", NULL);
    if (again)
        json_set_figure(change, "remeasured_ratio",
                        rules_time_ratio(json_object_get(again, "old"), json_object_get(again, "new")));
    json_array_append_new(json_object_get(comparison->report, "changes"), change);
    VEC_PUSH(arena, comparison->changes, (Change){change, pair, metric, old, new});
}

static void judge_pair(Arena *arena, Comparison *comparison, const Pair *pair)
{
    json_t *summary = json_object_get(comparison->report, "summary");
    const char *last_left_out = NULL;
    bool hurt = false, helped = false;

    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        Finding finding = rules_judge(&comparison->rules, metric, compare_standard(pair, metric), pair->new);
        bool worse = finding.move == MOVE_WORSE;
        if (finding.left_out && finding.left_out != last_left_out)
            count(json_object_get(comparison->report, "not_compared"), last_left_out = finding.left_out);
        if (!worse && finding.move != MOVE_BETTER)
            continue;
        add_change(arena, comparison, pair, metric, finding.move);
        if (metric == METRIC_STATUS)
            count(summary, worse ? "lost" : "gained");
        else
            *(worse ? &hurt : &helped) = true;
    }
    if (hurt || helped)
        count(summary, hurt ? "hurt" : "helped");
}

void compare_judge(Arena *arena, Comparison *comparison)
{
    VEC_FOR_EACH (pair, comparison->pairs) {
        const json_t *standard = compare_standard(pair, METRIC_STATUS);
        bool was_there = standard || result_was_tried(pair->old), is_there = result_was_tried(pair->new);
        if (was_there && !is_there)
            list_unpaired(comparison, "missing", standard ? standard : pair->old, pair->new);
        else if (is_there && !was_there)
            list_unpaired(comparison, "added", pair->new, pair->old);
        else if (is_there)
            count(json_object_get(comparison->report, "summary"), "compared");
        if (is_there && (was_there || comparison->new_failures_count))
            judge_pair(arena, comparison, pair);
    }
}
