#include "results/judge/compare.h"

#include "common/data/variant.h"
#include "results/judge/change.h"
#include "results/judge/provenance.h"

#include <inttypes.h>

/* A comparison while it is judged. The objects are indexes. */
typedef struct {
    Arena *arena;
    Comparison *comparison;
    const Evidence *evidence;
    json_t *acceptances, *previous; /* by the id of their change */
    json_t *targets;                /* the suites and architectures that the run tried, and each file_key */
} Sitting;

static bool is_whole_file(const Result *result)
{
    return text_equal(result->entry, EVERY_KERNEL);
}

/* A file of `sources` that no longer compiles has one result, in place of those of its kernels. It starts an entry of
 * its own, with the status of one of them as the last good one. */
static const Standing *past_of_broken_file(Arena *arena, const Result *file, Standings past)
{
    const char *prefix = arena_printf(arena, "%s:", file->case_name ?: "");

    VEC_FOR_EACH (kernel, past) {
        if (!kernel->good[METRIC_STATUS] || !text_starts_with(kernel->last->case_name ?: "", prefix) ||
            !results_agree(kernel->last, file, RESULT_SUITE) || !results_agree(kernel->last, file, RESULT_ARCH))
            continue;
        Standing *borrowed = ARENA_NEW(arena, Standing);
        borrowed->good[METRIC_STATUS] = kernel->good[METRIC_STATUS];
        return borrowed;
    }
    return NULL;
}

static int64_t newest_run(Standings past)
{
    int64_t run = 0;

    VEC_FOR_EACH (standing, past)
        run = MAX(run, standing->last->run);
    return run;
}

const char *compare_problem(Arena *arena, int64_t run, bool is_whole)
{
    return is_whole ? NULL : arena_printf(arena, "run %" PRId64 " is incomplete", run);
}

Comparison compare_start(Arena *arena, const Evidence *evidence)
{
    Comparison comparison = {
        .evidence = *evidence,
        .pairs = pairing_find(arena, evidence->past, evidence->results, evidence->narrowing, evidence->night != NULL),
        .report = json_pack("{sIsIsbs{sisisisisi}s[]s[]s{}s[]sis[]s[]s[]}", "base",
                            (json_int_t)(evidence->base ?: newest_run(evidence->past)), "new",
                            (json_int_t)evidence->run, "complete", false, "summary", "compared", 0, "helped", 0, "hurt",
                            0, "lost", 0, "gained", 0, "missing", "added", "not_compared", "gaps", "unchecked", 0,
                            "outputs_changed", "changes", "slower_estimates")};

    comparison.evidence.rules.timed_pairs = 0;
    VEC_FOR_EACH (result, evidence->results)
        comparison.evidence.rules.timed_pairs += result_has_samples(result);
    VEC_FOR_EACH (pair, comparison.pairs)
        if (pair->new && !pair->past && is_whole_file(pair->new) && result_failed(pair->new))
            pair->past = past_of_broken_file(arena, pair->new, evidence->past);
    return comparison;
}

static const OpenRegression *open_of(const Pair *pair, Metric metric)
{
    return pair->past && pair->past->open[metric].change ? &pair->past->open[metric] : NULL;
}

static bool needs_every_checker(const Result *failure)
{
    json_t *fault = result_get(failure, RESULT_FAULT);
    const char *kind = json_get_text(fault, "kind");
    bool needs = text_equal(kind, fault_kind_name(FAULT_RACE)) ||
                 text_equal(kind, fault_kind_name(FAULT_UNINITIALIZED)) ||
                 text_equal(kind, fault_kind_name(FAULT_DIVERGENT_BARRIER));

    json_decref(fault);
    return needs;
}

/* An option kept the run from looking where the failure was seen. */
static bool looks_away(Narrowing narrowing, const Result *failure, const Result *new)
{
    return (narrowing.checkers && needs_every_checker(failure)) ||
           (narrowing.sizes && failure->device && !results_agree(failure, new, RESULT_SIZES));
}

/* What the run shows of one metric. It has a result for the pair. */
static Finding find(const Evidence *evidence, const Pair *pair, Metric metric)
{
    const Result *good = pair_standard(pair, metric);
    const OpenRegression *open = open_of(pair, metric);

    if (pair->new->status == STATUS_SKIPPED && !result_is_excluded(pair->new) && good && metric == METRIC_STATUS)
        return (Finding){MOVE_GAP, "builds: it was built before, and the toolchain now skips it"};
    if (!result_tried(pair->new) || (metric == METRIC_VARIANT && open))
        return (Finding){.move = MOVE_UNKNOWN};
    if (metric == METRIC_VARIANT && pair->is_ambiguous)
        return (Finding){.move = MOVE_WORSE};
    Finding finding = rules_judge(&evidence->rules, metric, good, pair->new, &pair->look);
    if (metric == METRIC_STATUS && open && (finding.move == MOVE_NONE || finding.move == MOVE_BETTER) &&
        (!rules_is_mended(open->result, good, pair->new, &pair->look) ||
         (!pair->new->expected &&looks_away(evidence->narrowing, open->result, pair->new))))
        return (Finding){.move = MOVE_UNKNOWN};
    return finding;
}

Strings compare_ids(Arena *arena, const Comparison *comparison)
{
    const char *night = comparison->evidence.night, *id;
    json_t *set = json_object(), *unused;
    Strings ids = {0};

    if (night)
        json_set_bool(set, change_gap_id(night, RULES_LOST_GPU).hex, true);
    VEC_FOR_EACH (pair, comparison->pairs) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            Finding finding = pair->new ? find(&comparison->evidence, pair, metric) : (Finding){.move = MOVE_UNKNOWN};
            if (finding.move == MOVE_WORSE)
                json_set_bool(set, change_id(pair->new, metric).hex, true);
            if (finding.move == MOVE_GAP && night)
                json_set_bool(set, change_gap_id(night, finding.left_out).hex, true);
            if (open_of(pair, metric))
                json_set_bool(set, json_get_string(open_of(pair, metric)->change, "id"), true);
        }
    }
    json_object_foreach (set, id, unused)
        VEC_PUSH(arena, ids, arena_strdup(arena, id));
    json_decref(set);
    return ids;
}

static json_t *part(const Sitting *sitting, const char *name)
{
    return json_object_get(sitting->comparison->report, name);
}

static void count(json_t *counts, const char *name)
{
    json_set_int(counts, name, json_get_int(counts, name) + 1);
}

/* An acceptance lapses once the standard has moved past it, so it does not cover a later regression of that figure. */
static const json_t *acceptance_after(const Sitting *sitting, const char *id, int64_t run)
{
    const json_t *acceptance = json_object_get(sitting->acceptances, id);

    return json_get_int(acceptance, "run") > run ? acceptance : NULL;
}

/* The note of the acceptance with this id, if `result` goes no further than what was accepted. */
static const char *note_for(const Sitting *sitting, const char *id, const Pair *pair, Metric metric,
                            const Result *result)
{
    const Result *good = pair_standard(pair, metric);
    int64_t lapses_at = metric != METRIC_VARIANT ? (good ? good->run : 0)
                        : result == pair->new    ? json_integer_value(part(sitting, "base"))
                                                 : result->run - 1;
    const json_t *acceptance = acceptance_after(sitting, id, lapses_at);

    if (!acceptance)
        return NULL;
    Result accepted = result_from_json(acceptance);
    Move move = rules_judge(&sitting->evidence->rules, metric, &accepted, result, NULL).move;
    return move == MOVE_WORSE || move == MOVE_GAP ? NULL : json_get_string(acceptance, "note");
}

/* All gaps of a kind share one id. So that an acceptance covers no later gap, it lapses with the variant's first
 * result after it, unless that result could not become the standard. */
static int64_t gap_lapses_at(const Pair *pair, Metric metric)
{
    bool is_held = !result_tried(pair->new) || !result_tried(pair_last(pair)) || open_of(pair, metric) ||
                   open_of(pair, METRIC_STATUS);

    return MAX(pair_standard(pair, metric)->run, is_held ? 0 : pair_last(pair)->run - 1);
}

/* False if a user has accepted that the standard is given up. */
static bool add_gap(const Sitting *sitting, const Pair *pair, Metric metric, const char *reason)
{
    const char *night = sitting->evidence->night;
    json_t *gap = NULL;

    if (night && acceptance_after(sitting, change_gap_id(night, reason).hex, gap_lapses_at(pair, metric)))
        return false;
    JSON_FOR_EACH (other, part(sitting, "gaps"))
        gap = text_equal(json_get_text(other, "reason"), reason) ? other : gap;
    if (!gap) {
        gap = json_pack("{sosssns[]}", "id", json_text(night ? change_gap_id(night, reason).hex : NULL), "reason",
                        reason, "accepted", "results");
        json_array_append_new(part(sitting, "gaps"), gap);
    }
    json_t *places = json_object_get(gap, "results"), *last = json_array_get(places, json_array_size(places) - 1);
    json_int_t place = pair - sitting->comparison->pairs.items;
    if (pair->new && !(last && json_integer_value(last) == place))
        json_array_append_new(places, json_integer(place));
    return true;
}

/* The note that accepts the metric's open regression, as it was last shown. */
static const char *note_for_open(const Sitting *sitting, const Pair *pair, Metric metric)
{
    const OpenRegression *open = open_of(pair, metric);

    return open ? note_for(sitting, json_get_string(open->change, "id"), pair, metric, open->result) : NULL;
}

/* False if it is a regression that stays open. */
static bool add_change(const Sitting *sitting, Pair *pair, Metric metric, Move move)
{
    const Rules *rules = &sitting->evidence->rules;
    const OpenRegression *open = open_of(pair, metric);
    json_t *change = change_new(sitting->arena, rules, pair, metric, move);
    const char *id = json_get_string(change, "id"), *note = note_for(sitting, id, pair, metric, pair->new);

    if (sitting->evidence->night)
        change_date(sitting->arena, rules, pair, metric, open ? open->change : json_object_get(sitting->previous, id),
                    change);
    /* A variant that has a new name since it was accepted has a new id too. */
    if (open && !note)
        note = note_for(sitting, json_get_string(open->change, "id"), pair, metric, pair->new);
    json_set_text(change, "accepted", move == MOVE_WORSE ? note : NULL);
    if (change_is_open(change))
        pair->next.open[metric] = (OpenRegression){change, pair->new};
    json_array_append_new(part(sitting, "changes"), change);
    VEC_PUSH(sitting->arena, sitting->comparison->changes,
             (Change){change, pair, metric, pair_standard(pair, metric), pair->new});
    return !change_is_open(change);
}

/* With no evidence on an open regression, it stays open until it is accepted. */
static void carry(const Sitting *sitting, Pair *pair, Metric metric)
{
    const char *note = note_for_open(sitting, pair, metric);
    json_t *change = change_carried(pair, metric);

    json_set_text(change, "accepted", note);
    json_array_append_new(part(sitting, "changes"), change);
    if (note)
        pair->next.last = pair->next.last ?: pair->past->last;
    else
        pair->next.open[metric] = *open_of(pair, metric);
}

/* Reports the finding, and settles what the metric is held to from now on. */
static void judge_metric(const Sitting *sitting, Pair *pair, Metric metric, Finding finding)
{
    const Result *good =
        note_for_open(sitting, pair, metric) ? open_of(pair, metric)->result : pair_standard(pair, metric);
    bool gives_up = finding.move == MOVE_GAP && !add_gap(sitting, pair, metric, finding.left_out);
    bool is_good = finding.move == MOVE_NONE || finding.move == MOVE_UNLIKE || (gives_up && result_tried(pair->new));

    if (finding.move == MOVE_WORSE || finding.move == MOVE_BETTER)
        is_good = add_change(sitting, pair, metric, finding.move);
    if ((finding.move == MOVE_GAP || finding.move == MOVE_UNKNOWN) && open_of(pair, metric)) {
        carry(sitting, pair, metric);
        is_good &= !pair->next.open[metric].change;
    }
    /* The figures of a variant that fails are no good values, however small they are. */
    if (good && finding.move != MOVE_UNLIKE && pair->next.open[METRIC_STATUS].change)
        is_good = false;
    pair->next.good[metric] = is_good ? pair->new : good;
}

/* Once a failure is accepted, any other status is set against that failure. */
static void adopt_accepted_failure(const Sitting *sitting, Pair *pair)
{
    const OpenRegression *open = open_of(pair, METRIC_STATUS);

    if (!result_tried(pair->new) || !note_for_open(sitting, pair, METRIC_STATUS) ||
        open->result->status == pair->new->status)
        return;
    Standing *past = arena_copy(sitting->arena, pair->past, sizeof *past);
    past->good[METRIC_STATUS] = open->result;
    past->open[METRIC_STATUS] = (OpenRegression){0};
    pair->past = past;
}

/* Under this factor, the time model's error could be all of it. */
#define SLOWER_ESTIMATE 1.1

static const char *modelled_device(const Result *result)
{
    return json_get_text(json_object_get(result->json, "counters"), "device");
}

/* With the same code and launch, only the model can have changed. */
static bool estimate_rose(const Result *old, const Result *new)
{
    return text_equal(new->time_from, "model") && results_agree(old, new, RESULT_TIME_FROM) &&
           new->time_us > SLOWER_ESTIMATE * old->time_us &&results_agree(old, new, RESULT_SIZES) &&
           text_equal(modelled_device(old), modelled_device(new)) && !results_share_code(old, new);
}

/* An estimate decides no verdict. But a kernel whose estimate has clearly risen is not called improved. */
static bool note_slower_estimate(const Sitting *sitting, const Pair *pair)
{
    const Result *old = pair_last(pair), *new = pair->new;

    if (!estimate_rose(old, new))
        return false;
    json_t *entry = change_of_estimate(old, new);
    json_array_append_new(part(sitting, "slower_estimates"), entry);
    VEC_PUSH(sitting->arena, sitting->comparison->slower_estimates, (Change){entry, pair, METRIC_TIME_US, old, new});
    return true;
}

static void judge_result(const Sitting *sitting, Pair *pair)
{
    const char *last_left_out = NULL;
    bool is_slower = note_slower_estimate(sitting, pair), hurt = is_slower, helped = false;

    adopt_accepted_failure(sitting, pair);
    pair->next.last = pair->past || result_tried(pair->new) ? pair->new : NULL;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        Finding finding = find(sitting->evidence, pair, metric);
        bool worse = finding.move == MOVE_WORSE;
        if (is_slower && finding.move == MOVE_BETTER && metric != METRIC_STATUS)
            finding.move = MOVE_NONE;
        if (finding.left_out && finding.left_out != last_left_out)
            count(part(sitting, "not_compared"), last_left_out = finding.left_out);
        judge_metric(sitting, pair, metric, finding);
        if (!worse && finding.move != MOVE_BETTER)
            continue;
        if (metric == METRIC_STATUS)
            count(part(sitting, "summary"), worse ? "lost" : "gained");
        else
            *(worse ? &hurt : &helped) = true;
    }
    if (hurt || helped)
        count(part(sitting, "summary"), hurt ? "hurt" : "helped");
}

static const char *file_key(const Sitting *sitting, const Result *result)
{
    return arena_printf(sitting->arena, "%s\n%s",
                        RESULT_KEY(sitting->arena, result, RESULT_SUITE, RESULT_ARCH, RESULT_SOURCE, RESULT_BACKEND),
                        sitting->evidence->narrowing.toolchains ? result->toolchain ?: "" : "");
}

/* A variant that never was good, or never was vouched for, takes its regressions along when it leaves its suite.
 * So does the result of a file that did not compile, which also ends when the file's kernels are back. */
static bool has_left(const Sitting *sitting, const Pair *pair)
{
    const Result *last = pair->past->last;
    Narrowing narrowing = sitting->evidence->narrowing;
    bool was_never_good =
        open_of(pair, METRIC_VARIANT) || (open_of(pair, METRIC_STATUS) && !pair_standard(pair, METRIC_STATUS));

    if (narrowing.cases || narrowing.backends || narrowing.toolchains)
        return is_whole_file(last) && json_object_get(sitting->targets, file_key(sitting, last));
    return (is_whole_file(last) || was_never_good) &&
           json_object_get(sitting->targets, RESULT_KEY(sitting->arena, last, RESULT_SUITE, RESULT_ARCH));
}

/* Without its GPU, a run may be for another architecture, and so lack the variants that would show the loss. */
static void judge_absence(const Sitting *sitting, Pair *pair, bool is_simulated)
{
    if ((pair->has_left = has_left(sitting, pair)))
        return;
    if (is_simulated && result_ran_on_gpu(pair_standard(pair, METRIC_STATUS)))
        add_gap(sitting, pair, METRIC_STATUS, RULES_LOST_GPU);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        judge_metric(sitting, pair, metric, (Finding){.move = MOVE_UNKNOWN});
}

static void list(const Sitting *sitting, const char *name, const Result *result, const char *key, const char *text)
{
    json_t *item = change_identity(result);

    json_set_text(item, key, text);
    json_array_append_new(part(sitting, name), item);
}

/* A variant is listed as missing when it goes, and not for ever after. */
static void note_presence(const Sitting *sitting, const Pair *pair)
{
    const Result *last = pair_last(pair), *new = pair->new;
    bool was_there = standing_has_past(pair->past), is_there = result_tried(new);
    int64_t base = json_integer_value(part(sitting, "base"));

    if (was_there && is_there)
        count(part(sitting, "summary"), "compared");
    else if (is_there && base)
        list(sitting, "added", new, "reason", last ? status_name(last->status) : "absent");
    else if (was_there && last && last->status != STATUS_SKIPPED &&
             (new || (last->run == base && sitting->evidence->results.count)))
        list(sitting, "missing", last, "reason", new ? status_name(new->status) : "absent");
}

static void note_outputs(const Sitting *sitting, const Pair *pair)
{
    const Result *good = pair_standard(pair, METRIC_STATUS), *new = pair->new;

    if (new->status == STATUS_UNCHECKED)
        count(sitting->comparison->report, "unchecked");
    if (rules_outputs_changed(good, new) && !pair->look.outputs_agree && results_agree(good, new, RESULT_SIZES) &&
        results_agree(good, new, RESULT_DEVICE))
        list(sitting, "outputs_changed", new, "warning", new->warning);
}

static json_t *index_by(const json_t *rows, const char *field)
{
    json_t *index = json_object();

    JSON_FOR_EACH (row, rows)
        json_object_set(index, json_get_string(row, field), row);
    return index;
}

static void conclude(const Sitting *sitting)
{
    json_t *report = sitting->comparison->report;
    const char *problem = sitting->evidence->problem;

    VEC_FOR_EACH (pair, sitting->comparison->pairs)
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            problem = problem ?: pair->look.unsettled[metric];
    json_set_text(report, "problem", problem);
    json_set_bool(report, "pairs_nothing",
                  json_get_int(report, "base") && !json_get_int(part(sitting, "summary"), "compared"));
    if (sitting->evidence->night)
        json_set_text(report, "name", sitting->evidence->night);
    verdict_renew(sitting->evidence->results, report);
}

void compare_judge(Arena *arena, Comparison *comparison, const json_t *acceptances)
{
    const Evidence *evidence = &comparison->evidence;
    Sitting sitting = {arena,
                       comparison,
                       evidence,
                       index_by(acceptances, "change"),
                       index_by(json_object_get(evidence->previous, "changes"), "id"),
                       json_object()};
    bool has_simulator = false, has_gpu = false;

    VEC_FOR_EACH (result, evidence->results) {
        has_simulator |= result_ran_on_simulator(result);
        has_gpu |= result_ran_on_gpu(result);
        json_set_bool(sitting.targets, RESULT_KEY(arena, result, RESULT_SUITE, RESULT_ARCH), true);
        if (result_tried(result))
            json_set_bool(sitting.targets, file_key(&sitting, result), true);
    }
    VEC_FOR_EACH (pair, comparison->pairs) {
        note_presence(&sitting, pair);
        if (pair->new) {
            note_outputs(&sitting, pair);
            judge_result(&sitting, pair);
        } else {
            judge_absence(&sitting, pair, has_simulator && !has_gpu);
        }
    }
    conclude(&sitting);
    json_decref(sitting.acceptances);
    json_decref(sitting.previous);
    json_decref(sitting.targets);
}

json_t *compare_standing_rows(const Comparison *comparison, bool is_whole)
{
    json_t *rows = json_array();

    VEC_FOR_EACH (pair, comparison->pairs)
        if (pair->next.last || pair->has_left)
            json_array_append_new(rows, standing_row(&pair->next, pair->shares_past ? NULL : pair_last(pair)));
        else if (is_whole && pair->past)
            json_array_append_new(rows, standing_row(pair->past, NULL));
    return rows;
}
