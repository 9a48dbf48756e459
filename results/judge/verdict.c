#include "results/judge/verdict.h"

#include "results/judge/provenance.h"

#include <math.h>

const char *const outcome_names[OUTCOME_COUNT] = {"not_compared", "fine", "failed", "regressed", "accepted", "skipped"};
const char *const verdict_names[VERDICT_COUNT] = {"incomplete", "clean", "regressed"};

/* What the verdict rests on, besides the counts. */
typedef struct {
    const char *problem; /* why the run is not whole */
    bool is_seen;        /* a failure or a regression shows in this very run */
    bool pairs_nothing;  /* there were earlier results, and none is of a variant of this run */
} Grounds;

bool result_failed(const Result *result)
{
    return result && status_is_failure(result->status) && !result->expected;
}

bool result_tried(const Result *result)
{
    return result && result->status != STATUS_NOT_RUN && result->status != STATUS_SKIPPED;
}

static bool is_regression(const json_t *change)
{
    return text_equal(json_get_text(change, "verdict"), "regression");
}

bool change_is_open(const json_t *change)
{
    return is_regression(change) && !json_get_text(change, "accepted");
}

static VariantOutcome outcome_of(const Result *result)
{
    OutcomeKind kind = result->status == STATUS_NOT_RUN    ? OUTCOME_NOT_COMPARED
                       : result->status == STATUS_SKIPPED  ? OUTCOME_SKIPPED
                       : result_failed(result)             ? OUTCOME_FAILED
                       : status_is_failure(result->status) ? OUTCOME_ACCEPTED
                                                           : OUTCOME_FINE;

    return (VariantOutcome){.kind = kind, .reason = kind == OUTCOME_FINE ? NULL : result->message ?: status_name(result->status), .result = result};
}

static const char *why_nothing_was_built(Arena *arena, const Verdict *verdict)
{
    const char *first = NULL;

    VEC_FOR_EACH (outcome, verdict->outcomes) {
        const Result *result = outcome->result;
        if (result_tried(result) && !(result_failed(result) && isnan(result->registers)))
            return NULL;
        first = first ?: result ? result->message : NULL;
    }
    return first ? arena_printf(arena, "nothing was built: %.200s", first) : "nothing was built";
}

static const char *first_gap(const Verdict *verdict)
{
    VEC_FOR_EACH (outcome, verdict->outcomes)
        if (outcome->kind == OUTCOME_NOT_COMPARED)
            return outcome->reason;
    return NULL;
}

/* A run that was cut short says nothing for sure. After that, what was seen to be bad comes before what could not be
 * seen, and that before what is only remembered. */
static void conclude(Arena *arena, Verdict *verdict, const Grounds *grounds, const char *gap)
{
    VEC_FOR_EACH (outcome, verdict->outcomes)
        verdict->counts[outcome->kind]++;
    bool is_bad = verdict->counts[OUTCOME_FAILED] || verdict->counts[OUTCOME_REGRESSED];

    verdict->reason = grounds->problem;
    if (!verdict->reason && !grounds->is_seen)
        verdict->reason = why_nothing_was_built(arena, verdict) ?: gap ?: first_gap(verdict);
    if (!verdict->reason && !is_bad && grounds->pairs_nothing)
        verdict->reason = "no variant has an earlier result to be compared with";
    verdict->kind = verdict->reason ? VERDICT_INCOMPLETE : is_bad ? VERDICT_REGRESSED : VERDICT_CLEAN;
}

static Verdict start(Arena *arena, Results results)
{
    Verdict verdict = {0};

    VEC_FOR_EACH (result, results)
        VEC_PUSH(arena, verdict.outcomes, outcome_of(result));
    return verdict;
}

/* A baseline's failure shows in no result if the run does not select it, and is no failure if it is expected. */
static const char *lost_baseline(Results results)
{
    VEC_FOR_EACH (result, results)
        if (result->status == STATUS_UNCHECKED && result->message &&
            text_starts_with(result->message, "the baseline failed"))
            return result->message;
    return NULL;
}

Verdict verdict_of_run(Arena *arena, Results results, bool is_whole)
{
    Verdict verdict = start(arena, results);
    Grounds grounds = {.problem = first_gap(&verdict) ?: is_whole ? NULL : "the run did not finish"};

    VEC_FOR_EACH (result, results)
        grounds.is_seen |= result_failed(result);
    conclude(arena, &verdict, &grounds, lost_baseline(results));
    return verdict;
}

VerdictKind verdict_of_search(Arena *arena, Results trials, bool is_whole, bool has_winner)
{
    if (!is_whole || has_winner)
        return is_whole ? VERDICT_CLEAN : VERDICT_INCOMPLETE;
    return verdict_of_run(arena, trials, true).kind == VERDICT_INCOMPLETE ? VERDICT_INCOMPLETE : VERDICT_REGRESSED;
}

static const char *name_of(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, VARIANT_FIELDS, RESULT_TOOLCHAIN);
}

/* {name: [regression...]} */
static json_t *regressions_by_variant(Arena *arena, const json_t *report)
{
    json_t *index = json_object();

    JSON_FOR_EACH (change, json_object_get(report, "changes")) {
        if (!is_regression(change))
            continue;
        Result identity = result_from_json(change);
        const char *name = name_of(arena, &identity);
        if (!json_object_get(index, name))
            json_object_set_new(index, name, json_array());
        json_array_append(json_object_get(index, name), change);
    }
    return index;
}

static void add_regressions(Arena *arena, VariantOutcome *outcome, const json_t *changes)
{
    JSON_FOR_EACH (change, changes) {
        bool is_undecided = outcome->kind != OUTCOME_FAILED && outcome->kind != OUTCOME_REGRESSED;
        VEC_PUSH(arena, outcome->changes, change);
        if (change_is_open(change) && is_undecided) {
            outcome->kind = text_equal(json_get_text(change, "metric"), "status") ? OUTCOME_FAILED : OUTCOME_REGRESSED;
            outcome->reason = json_get_string(change, "rule");
        } else if (outcome->kind == OUTCOME_FINE || outcome->kind == OUTCOME_SKIPPED) {
            outcome->kind = OUTCOME_ACCEPTED;
            outcome->reason = json_get_string(change, "accepted");
        }
    }
}

/* Gives the reason of the first gap that nobody has accepted. */
static const char *add_gaps(Verdict *verdict, const json_t *report)
{
    const char *first = NULL;

    JSON_FOR_EACH (gap, json_object_get(report, "gaps")) {
        if (json_get_text(gap, "accepted"))
            continue;
        first = first ?: json_get_string(gap, "reason");
        JSON_FOR_EACH (place, json_object_get(gap, "results")) {
            size_t at = (size_t)json_integer_value(place);
            if (at < verdict->outcomes.count)
                verdict->outcomes.items[at] = (VariantOutcome){.reason = json_get_string(gap, "reason"),
                                                               .result = verdict->outcomes.items[at].result};
        }
    }
    return first;
}

Verdict verdict_of_report(Arena *arena, Results results, const json_t *report)
{
    Verdict verdict = start(arena, results);
    Grounds grounds = {.problem = json_get_text(report, "problem"),
                       .pairs_nothing = json_get_bool(report, "pairs_nothing")};
    json_t *regressions = regressions_by_variant(arena, report), *changes;
    const char *name;

    if (grounds.problem && first_gap(&verdict))
        grounds.problem = arena_printf(arena, "%s: %s", grounds.problem, first_gap(&verdict));
    /* A failure that is no regression was there before. */
    VEC_FOR_EACH (outcome, verdict.outcomes)
        outcome->kind = outcome->kind == OUTCOME_FAILED ? OUTCOME_ACCEPTED : outcome->kind;
    const char *gap = add_gaps(&verdict, report);
    for (size_t i = 0; i < verdict.outcomes.count && json_object_size(regressions); i++) {
        name = name_of(arena, verdict.outcomes.items[i].result);
        add_regressions(arena, &verdict.outcomes.items[i], json_object_get(regressions, name));
        json_object_del(regressions, name);
    }
    json_object_foreach (regressions, name, changes) {
        VariantOutcome absent = {.kind = OUTCOME_SKIPPED};
        add_regressions(arena, &absent, changes);
        VEC_PUSH(arena, verdict.outcomes, absent);
    }
    JSON_FOR_EACH (change, json_object_get(report, "changes"))
        grounds.is_seen |= change_is_open(change) && !json_get_bool(change, "carried");
    json_decref(regressions);
    conclude(arena, &verdict, &grounds, gap);
    return verdict;
}

void verdict_write(const Verdict *verdict, json_t *report)
{
    json_t *counts = json_object();

    for (OutcomeKind kind = 0; kind < OUTCOME_COUNT; kind++)
        json_set_int(counts, outcome_names[kind], (int64_t)verdict->counts[kind]);
    json_set_text(report, "verdict", verdict_names[verdict->kind]);
    json_set_text(report, "reason", verdict->reason);
    json_object_set_new(report, "counts", counts);
}

void verdict_renew(Results results, json_t *report)
{
    Arena *arena = arena_new();
    Verdict verdict = verdict_of_report(arena, results, report);
    bool is_complete = verdict.kind != VERDICT_INCOMPLETE;

    JSON_FOR_EACH (gap, json_object_get(report, "gaps"))
        is_complete &= json_get_text(gap, "accepted") != NULL;
    verdict_write(&verdict, report);
    json_set_bool(report, "complete", is_complete);
    arena_free(arena);
}

VerdictKind verdict_read(const json_t *report)
{
    for (VerdictKind kind = 0; kind < VERDICT_COUNT; kind++)
        if (text_equal(json_get_text(report, "verdict"), verdict_names[kind]))
            return kind;
    return VERDICT_INCOMPLETE;
}
