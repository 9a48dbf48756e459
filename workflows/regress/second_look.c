#include "workflows/regress/second_look.h"

#include "common/base/log.h"
#include "results/judge/provenance.h"
#include "results/judge/time_rule.h"
#include "workflows/regress/duel.h"
#include "workflows/runs/submit.h"

#include <assert.h>

typedef struct {
    Inquiry *inquiry;
    Comparison *comparison;
    json_t *kept;
} Looker;

typedef struct {
    Pair *pair;
    size_t position;
    bool lacks_old; /* the new binary took both turns */
} Trial;

typedef VEC(Trial) Trials;

/* Takes `amended`. A bisection's results have no place in the database. */
static bool amend(const Looker *looker, Result *result, json_t *amended, Error *err)
{
    json_t *own = (json_t *)result->json;

    /* Other pairs may have borrowed from the values that go. */
    json_array_append_new(looker->kept, json_copy(own));
    json_object_update_new(own, amended);
    *result = result_from_json(own);
    return result->position < 0 ||
           submit_post(looker->inquiry->lab.archive, result->run, "amend", json_incref(own), err);
}

/* A lab's result has null for what identifies a variant, but for these. */
static json_t *outcome_of(json_t *trial)
{
    static const char *const own[] = {"suite", "case", "variant", "arch", "series", "toolchain"};
    json_t *outcome = json_pack("{sn}", "message"), *value;
    const char *field;

    json_object_foreach (trial, field, value)
        if (!json_is_null(value))
            json_object_set(outcome, field, value);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        json_object_del(outcome, own[i]);
    json_append_text(outcome, "remarks", "it timed out at first, and was tried again alone");
    return outcome;
}

static bool is_worse(const Looker *looker, const Pair *pair, Metric metric)
{
    return result_tried(pair->new) &&
           rules_judge(&looker->comparison->evidence.rules, metric, pair_standard(pair, metric), pair->new, NULL)
                   .move == MOVE_WORSE;
}

/* One at a time, since the likeliest cause is a machine that had too much to do. */
static bool try_alone(const Looker *looker, Pair *pair, Metric metric, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    Recalled recalled;

    if (!inquiry_recall(inquiry, pair->new->json, &recalled, err))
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
    json_t *results = lab_run(&inquiry->lab, err), *again = json_array_get(results, 0);
    Result trial = result_from_json(again);
    bool ok = results != NULL;
    if (ok && !result_tried(&trial))
        pair->look.unsettled[metric] = "the farm could not try a timeout or a slow compile again";
    else if (ok && trial.status != STATUS_TIMEOUT)
        ok = amend(looker, pair->new,
                   metric == METRIC_STATUS ? outcome_of(again)
                                           : json_pack("{so}", "compile_ms", json_figure(trial.compile_ms)),
                   err);
    json_decref(results);
    return ok;
}

static bool retry(const Looker *looker, Error *err)
{
    VEC_FOR_EACH (pair, looker->comparison->pairs) {
        if (!pair->new)
            continue;
        bool known = pair_last(pair) && pair_last(pair)->status == STATUS_TIMEOUT;
        if (pair->new->status == STATUS_TIMEOUT && !known && is_worse(looker, pair, METRIC_STATUS) &&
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
    const Result *old = pair_standard(pair, METRIC_STATUS), *new = pair->new;

    return rules_outputs_changed(old, new) && results_share_source(old, new) && !results_share_toolchain(old, new);
}

/* The last good result of the variant's baseline, or else its own. */
static const Result *last_good_baseline(const Looker *looker, const Pair *own)
{
    VEC_FOR_EACH (pair, looker->comparison->pairs) {
        const Result *old = pair_standard(pair, METRIC_STATUS);
        if (old && pair->new &&text_equal(pair->new->variant, own->new->baseline) &&
            results_agree(pair->new, own->new, RESULT_ARCH) && results_agree(pair->new, own->new, RESULT_TOOLCHAIN) &&
            old->digest && !result_failed(old) && results_share_source(old, pair->new))
            return old;
    }
    return NULL;
}

static bool add_output_check(const Looker *looker, Pair *pair, Trials *trials, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    const Result *baseline = last_good_baseline(looker, pair), *old = baseline ?: pair_standard(pair, METRIC_STATUS);
    Recalled recalled;
    Variant judge;

    assert(old);
    if (!inquiry_recall(inquiry, pair->new->json, &recalled, err) ||
        !inquiry_binary(inquiry, old->json, baseline ? &recalled.baseline : &recalled.variant, &judge, err))
        return false;
    VEC_PUSH(inquiry->arena, *trials,
             (Trial){pair, lab_add(&inquiry->lab, &recalled.needs, (Yardsticks){&judge, NULL}, &recalled.variant, 1),
                     false});
    return true;
}

static bool read_output_check(const Looker *looker, Pair *pair, const json_t *checked, Error *err)
{
    Result trial = result_from_json(checked);

    if (!result_tried(&trial))
        pair->look.unsettled[METRIC_STATUS] = "outputs: they changed, and the farm could not check them";
    pair->look.outputs_agree = trial.status == STATUS_PASS;
    if (trial.status != STATUS_WRONG)
        return true;
    const char *message =
        arena_printf(looker->inquiry->arena, "its outputs are not those of the last good toolchain (%s): %s",
                     pair_standard(pair, METRIC_STATUS)->toolchain_version ?: "", trial.message ?: "");
    return amend(looker, pair->new,
                 json_pack("{ssssso}", "status", status_name(STATUS_WRONG), "checked_against", "baseline", "message",
                           json_text(message)),
                 err);
}

static bool check_outputs(const Looker *looker, Error *err)
{
    Trials trials = {0};

    VEC_FOR_EACH (pair, looker->comparison->pairs)
        if (outputs_are_suspect(pair) && !add_output_check(looker, pair, &trials, err))
            log_warning("the outputs of %s changed, and cannot be checked: %s", pair->new->case_name, err->text);
    json_t *results = lab_run(&looker->inquiry->lab, err);
    bool ok = results != NULL;
    VEC_FOR_EACH (trial, trials)
        ok = ok && read_output_check(looker, trial->pair, json_array_get(results, trial->position), err);
    json_decref(results);
    return ok;
}

/* Where the old binary is gone or no longer launches, the new one meets the stored samples. */
static bool add_duel(const Looker *looker, Pair *pair, Trials *trials, Error *err)
{
    Inquiry *inquiry = looker->inquiry;
    Recalled recalled;
    Variant old;

    if (!inquiry_recall(inquiry, pair->new->json, &recalled, err))
        return false;
    bool has_old = inquiry_binary(inquiry, pair_standard(pair, METRIC_TIME_US)->json, &recalled.variant, &old, err);
    size_t position = duel_add(&inquiry->lab, &recalled.needs, has_old ? &old : &recalled.variant, &recalled.variant);
    VEC_PUSH(inquiry->arena, *trials, (Trial){pair, position, !has_old});
    return true;
}

static void read_duel(const Looker *looker, const Trial *trial, Results results)
{
    Pair *pair = trial->pair;
    const char *why;
    json_t *duel = duel_read(results, trial->position, &why), *old = json_object_get(duel, "old");

    if (!duel) {
        pair->look.unsettled[METRIC_TIME_US] = why;
        return;
    }
    if (trial->lacks_old)
        json_array_clear(old);
    while (json_array_size(old) < json_array_size(json_object_get(duel, "new")))
        json_array_append_new(old, result_get(pair_standard(pair, METRIC_TIME_US), RESULT_SAMPLES_US));
    json_array_append_new(looker->kept, duel);
    pair->look.rounds = duel;
}

static bool measure_again(const Looker *looker, Error *err)
{
    Trials trials = {0};

    VEC_FOR_EACH (pair, looker->comparison->pairs)
        if (time_rule_suspects(&looker->comparison->evidence.rules, pair_standard(pair, METRIC_TIME_US), pair->new) &&
            !add_duel(looker, pair, &trials, err))
            return false;
    json_t *results = lab_run(&looker->inquiry->lab, err);
    Results turns = results_from_json(looker->inquiry->arena, results);
    for (size_t i = 0; results && i < trials.count; i++)
        read_duel(looker, &trials.items[i], turns);
    json_decref(results);
    return results != NULL;
}

bool second_look(Inquiry *inquiry, Comparison *comparison, json_t *kept, Error *err)
{
    Looker looker = {inquiry, comparison, kept};

    return retry(&looker, err) && check_outputs(&looker, err) && measure_again(&looker, err);
}
