#include "workflows/regress/second_look.h"

#include "common/base/log.h"
#include "results/judge/provenance.h"
#include "workflows/regress/duel.h"
#include "workflows/runs/submit.h"

typedef struct {
    Inquiry *inquiry;
    const Comparison *comparison;
} Looker;

typedef struct {
    const Pair *pair;
    size_t position;
    bool lacks_old; /* the new binary took both turns */
} Trial;

typedef VEC(Trial) Trials;

static void leave_unsettled(const Looker *looker, json_t *result, Metric metric, const char *why)
{
    if (!json_object_get(result, "unsettled"))
        json_object_set_new(result, "unsettled", json_object());
    json_set_text(json_object_get(result, "unsettled"), metric_names[metric], why);
    json_set_bool(looker->comparison->report, "complete", false);
}

/* A bisection's results have no place in the database. */
static bool store_amended(const Looker *looker, json_t *result, Error *err)
{
    return !json_object_get(result, "position") ||
           submit_post(looker->inquiry->lab.archive, json_get_int(result, "run"), "amend", json_incref(result), err);
}

/* A lab's result has null for what identifies a variant, but for these. */
static void take_outcome(json_t *result, json_t *trial)
{
    static const char *const own[] = {"suite", "case", "variant", "arch", "series", "toolchain"};
    const char *field;
    json_t *value;

    json_set_text(result, "message", NULL);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        json_object_del(trial, own[i]);
    json_object_foreach (trial, field, value)
        if (!json_is_null(value))
            json_object_set(result, field, value);
}

static bool is_worse(const Looker *looker, const Pair *pair, Metric metric)
{
    return result_was_tried(pair->new) &&
           rules_judge(&looker->comparison->rules, metric, compare_standard(pair, metric), pair->new).move ==
               MOVE_WORSE;
}

/* One at a time, since the likeliest cause is a machine that had too much to do. */
static bool try_alone(const Looker *looker, const Pair *pair, Metric metric, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    Recalled recalled;

    if (!inquiry_recall(inquiry, pair->new, &recalled, err))
        return false;
    if (metric == METRIC_COMPILE_MS) {
        /* A macro that nothing uses keeps the compile cache out of it. */
        VEC_PUSH(inquiry->arena, recalled.variant.flags,
                 arena_printf(inquiry->arena, "-DKFARM_%.16s", hash_random().hex));
        recalled.needs.on = TARGET_NONE;
    }
    inquiry->lab.plan.options.drops_code = metric == METRIC_COMPILE_MS;
    lab_add(&inquiry->lab, &recalled.needs, inquiry_yardsticks(&recalled), &recalled.variant, 1);
    inquiry->lab.plan.options.drops_code = true;
    json_t *results = lab_run(&inquiry->lab, err), *trial = json_array_get(results, 0);
    bool changed = result_was_tried(trial) && !result_has_status(trial, STATUS_TIMEOUT);
    if (trial && !result_was_tried(trial))
        leave_unsettled(looker, pair->new, metric, "the farm could not try a timeout or a slow compile again");
    else if (changed && metric == METRIC_COMPILE_MS)
        json_object_set(pair->new, "compile_ms", json_object_get(trial, "compile_ms"));
    else if (changed)
        take_outcome(pair->new, trial);
    if (changed && metric == METRIC_STATUS)
        json_append_text(pair->new, "remarks", "it timed out at first, and was tried again alone");
    json_decref(results);
    return results && (!changed || store_amended(looker, pair->new, err));
}

static bool retry(const Looker *looker, Error *err)
{
    VEC_FOR_EACH (pair, looker->comparison->pairs) {
        bool known = result_has_status(pair->old, STATUS_TIMEOUT);
        if (result_has_status(pair->new, STATUS_TIMEOUT) && !known && is_worse(looker, pair, METRIC_STATUS) &&
            !try_alone(looker, pair, METRIC_STATUS, err))
            return false;
        if (is_worse(looker, pair, METRIC_COMPILE_MS) && !try_alone(looker, pair, METRIC_COMPILE_MS, err))
            return false;
    }
    return true;
}

/* With the same source, only the toolchain can have changed what it computes; and nothing independent has checked it.
 */
static bool outputs_are_suspect(const Pair *pair)
{
    const json_t *old = compare_standard(pair, METRIC_STATUS), *new = pair->new;
    const char *against = json_get_text(new, "checked_against");

    return (result_has_status(new, STATUS_UNCHECKED) ||
            (result_has_status(new, STATUS_PASS) && text_equal(against, "baseline"))) &&
           json_get_text(old, "digest") && json_get_text(new, "digest") && !results_agree(old, new, "digest") &&
           !rules_failed(old) && results_share_source(old, new) && !results_agree(old, new, "toolchain_hash");
}

/* The last good result of the variant's baseline, or else its own. */
static const json_t *last_good_baseline(const Looker *looker, const Pair *own)
{
    VEC_FOR_EACH (pair, looker->comparison->pairs) {
        const json_t *old = compare_standard(pair, METRIC_STATUS);
        if (text_equal(json_get_text(pair->new, "variant"), json_get_text(own->new, "baseline")) &&
            results_agree(pair->new, own->new, "arch") && results_agree(pair->new, own->new, "toolchain") &&
            json_get_text(old, "digest") && !rules_failed(old) && results_share_source(old, pair->new))
            return old;
    }
    return NULL;
}

static bool add_output_check(const Looker *looker, const Pair *pair, Trials *trials, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    const json_t *baseline = last_good_baseline(looker, pair);
    Recalled recalled;
    Variant judge;

    if (!inquiry_recall(inquiry, pair->new, &recalled, err) ||
        !inquiry_binary(inquiry, baseline ? baseline : compare_standard(pair, METRIC_STATUS),
                        baseline ? &recalled.baseline : &recalled.variant, &judge, err))
        return false;
    VEC_PUSH(inquiry->arena, *trials,
             (Trial){pair, lab_add(&inquiry->lab, &recalled.needs, (Yardsticks){&judge, NULL}, &recalled.variant, 1),
                     false});
    return true;
}

static bool read_output_check(const Looker *looker, const Pair *pair, const json_t *trial, Error *err)
{
    if (!result_was_tried(trial))
        leave_unsettled(looker, pair->new, METRIC_STATUS, "outputs: they changed, and the farm could not check them");
    if (!result_has_status(trial, STATUS_WRONG))
        return true;
    json_set_text(pair->new, "status", status_name(STATUS_WRONG));
    json_set_text(pair->new, "checked_against", "baseline");
    json_set_text(pair->new, "message",
                  arena_printf(looker->inquiry->arena, "its outputs are not those of the last good toolchain (%s): %s",
                               json_get_string(compare_standard(pair, METRIC_STATUS), "toolchain_version"),
                               json_get_string(trial, "message")));
    return store_amended(looker, pair->new, err);
}

static bool check_outputs(const Looker *looker, Error *err)
{
    Trials trials = {0};

    VEC_FOR_EACH (pair, looker->comparison->pairs)
        if (outputs_are_suspect(pair) && !add_output_check(looker, pair, &trials, err))
            log_warning("the outputs of %s changed, and cannot be checked: %s", json_get_string(pair->new, "case"),
                        err->text);
    json_t *results = lab_run(&looker->inquiry->lab, err);
    bool ok = results != NULL;
    VEC_FOR_EACH (trial, trials)
        ok = ok && read_output_check(looker, trial->pair, json_array_get(results, trial->position), err);
    json_decref(results);
    return ok;
}

/* Where the old binary is gone or no longer launches, the new one meets the stored samples. */
static bool add_duel(const Looker *looker, const Pair *pair, Trials *trials, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    Recalled recalled;
    Variant old;

    if (!inquiry_recall(inquiry, pair->new, &recalled, err))
        return false;
    bool has_old = inquiry_binary(inquiry, compare_standard(pair, METRIC_TIME_US), &recalled.variant, &old, err);
    size_t position = duel_add(&inquiry->lab, &recalled.needs, has_old ? &old : &recalled.variant, &recalled.variant);
    VEC_PUSH(inquiry->arena, *trials, (Trial){pair, position, !has_old});
    return true;
}

static void read_duel(const Looker *looker, const Trial *trial, const json_t *results)
{
    const Pair *pair = trial->pair;
    const char *why;
    json_t *duel = duel_read(results, trial->position, &why), *old = json_object_get(duel, "old");

    if (!duel) {
        leave_unsettled(looker, pair->new, METRIC_TIME_US, why);
        return;
    }
    if (trial->lacks_old)
        json_array_clear(old);
    while (json_array_size(old) < json_array_size(json_object_get(duel, "new")))
        json_array_append(old, json_object_get(compare_standard(pair, METRIC_TIME_US), "samples_us"));
    json_object_set_new(pair->new, "remeasured", duel);
}

static bool measure_again(const Looker *looker, Error *err)
{
    Trials trials = {0};

    VEC_FOR_EACH (pair, looker->comparison->pairs)
        if (rules_suspects_time(&looker->comparison->rules, compare_standard(pair, METRIC_TIME_US), pair->new) &&
            !add_duel(looker, pair, &trials, err))
            return false;
    json_t *results = lab_run(&looker->inquiry->lab, err);
    for (size_t i = 0; results && i < trials.count; i++)
        read_duel(looker, &trials.items[i], results);
    json_decref(results);
    return results != NULL;
}

bool second_look(Inquiry *inquiry, const Comparison *comparison, Error *err)
{
    Looker looker = {inquiry, comparison};

    return retry(&looker, err) && check_outputs(&looker, err) && measure_again(&looker, err);
}
