#include "workflows/regress/repair.h"

#include "plan/suite/auto_flags.h"
#include "results/judge/provenance.h"

#include <math.h>

typedef struct {
    const Change *first; /* the pair's other changes follow it */
    json_t *candidates;  /* each the result with other flags, backend or passes */
    bool beside_old;
    size_t position;
} Attempt;

static bool is_news(const Comparison *comparison, const Change *change)
{
    return change_is_open(change->json) && change->old && metric_can_be_followed(change->metric) &&
           change->metric != METRIC_COMPILE_MS &&
           json_equal(json_object_get(change->json, "since"), json_object_get(comparison->report, "new"));
}

static json_t *add_candidate(json_t *candidates, const Result *result, const char *field, const char *value)
{
    json_t *candidate = json_copy((json_t *)result->json);

    json_set_text(candidate, field, value);
    json_array_append_new(candidates, candidate);
    return candidate;
}

/* The simplest first: the old register count as a cap, then one other flag, then the other backend, then one pass. */
static json_t *list_candidates(Arena *arena, const Change *change)
{
    const char *flags = change->new->flags ?: "", *space = *flags ? " " : "";
    bool embedded = text_equal(change->new->backend, backend_names[BACKEND_EMBEDDED]);
    json_t *candidates = json_array();
    Strings extras = auto_flags_singly(arena, flags, (unsigned)fmax(change->old->registers, 0));

    VEC_FOR_EACH (extra, extras)
        add_candidate(candidates, change->new, "flags", arena_printf(arena, "%s%s%s", flags, space, *extra));
    json_object_set_new(add_candidate(candidates, change->new, "backend", backend_names[!embedded]), "passes",
                        json_object());
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        for (PassMode mode = PASS_ON; !pass_specialises(pass) && mode <= (embedded ? PASS_OFF : PASS_ON); mode++) {
            json_t *passes = json_deep_copy(json_object_get(change->new->json, "passes"));
            json_set_text(passes, pass_names[pass], pass_mode_name(arena, pass, mode));
            json_object_set_new(add_candidate(candidates, change->new, "backend", backend_names[BACKEND_EMBEDDED]),
                                "passes", passes);
        }
    }
    return candidates;
}

/* The old binary is the baseline, where it still fits: the candidates are then checked and timed against it. */
static bool add_attempt(Inquiry *inquiry, Attempt *attempt, Error *err)
{
    const Change *change = attempt->first;
    Variant *variants = ARENA_ARRAY(inquiry->arena, Variant, json_array_size(attempt->candidates)), old;
    Recalled recalled = {0};
    Error unused;

    JSON_FOR_EACH (candidate, attempt->candidates) {
        if (!inquiry_recall(inquiry, candidate, &recalled, err))
            return false;
        variants[candidate_index] = recalled.variant;
    }
    Yardsticks judges = inquiry_yardsticks(&recalled);
    if (results_share_source(change->old, change->new) &&
        inquiry_binary(inquiry, change->old->json, variants, &old, &unused))
        judges.baseline = &old;
    attempt->position = lab_add(&inquiry->lab, &recalled.needs, judges, variants, json_array_size(attempt->candidates));
    attempt->beside_old = judges.baseline == &old;
    return true;
}

static bool wins_back(const Rules *rules, const Attempt *attempt, const Result *trial)
{
    const Pair *pair = attempt->first->pair;
    double old_us = attempt->beside_old ? trial->baseline_time_us
                                        : result_figure(pair_standard(pair, METRIC_TIME_US), RESULT_TIME_US);

    if (!result_tried(trial) || result_failed(trial) ||
        (text_equal(trial->time_from, "gpu") && trial->time_us > old_us * (1 + rules->step[METRIC_TIME_US] / 2)))
        return false;
    /* A candidate that nothing checked cannot mend wrong outputs. */
    if (pair->new->status == STATUS_WRONG && trial->status != STATUS_PASS)
        return false;
    for (Metric metric = METRIC_REGISTERS; metric <= METRIC_OCCUPANCY; metric++) {
        Move move = rules_judge(rules, metric, pair_standard(pair, metric), trial, NULL).move;
        if (move == MOVE_WORSE || move == MOVE_GAP)
            return false;
    }
    return true;
}

static void read_attempt(const Comparison *comparison, const Attempt *attempt, const json_t *results)
{
    const Change *end = comparison->changes.items + comparison->changes.count;

    JSON_FOR_EACH (candidate, attempt->candidates) {
        Result trial = result_from_json(json_array_get(results, attempt->position + candidate_index));
        if (!wins_back(&comparison->evidence.rules, attempt, &trial))
            continue;
        for (const Change *change = attempt->first; change < end && change->pair == attempt->first->pair; change++)
            if (is_news(comparison, change))
                json_object_set_new(change->json, "repair",
                                    json_pack("{sOsOsOso}", "flags", json_object_get(candidate, "flags"), "backend",
                                              json_object_get(candidate, "backend"), "passes",
                                              json_object_get(candidate, "passes"), "value",
                                              result_get(&trial, metric_fields[change->metric])));
        return;
    }
}

bool repair_changes(Inquiry *inquiry, const Comparison *comparison, unsigned most, Error *err)
{
    VEC(Attempt) attempts = {0};
    bool ok = true;

    VEC_FOR_EACH (change, comparison->changes) {
        bool begun = attempts.count && attempts.items[attempts.count - 1].first->pair == change->pair;
        if (!ok || begun || attempts.count == most || !is_news(comparison, change))
            continue;
        VEC_PUSH(inquiry->arena, attempts,
                 (Attempt){.first = change, .candidates = list_candidates(inquiry->arena, change)});
        ok = add_attempt(inquiry, &attempts.items[attempts.count - 1], err);
    }
    json_t *results = ok ? lab_run(&inquiry->lab, err) : NULL;
    VEC_FOR_EACH (attempt, attempts) {
        read_attempt(comparison, attempt, results);
        json_decref(attempt->candidates);
    }
    json_decref(results);
    return results != NULL;
}
