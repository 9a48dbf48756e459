#include "workflows/regress/blame.h"

#include "results/judge/provenance.h"
#include "results/judge/time_rule.h"
#include "workflows/regress/duel.h"
#include "workflows/runs/restore.h"

#include <math.h>
#include <string.h>

/* A crossed build with no more than this share of a change in time is like the old one. */
#define SMALL_SHARE 0.25

typedef enum { LIKE_NEITHER, LIKE_OLD, LIKE_NEW, LIKE_UNKNOWN } Likeness;

/* One change under inquiry. Each experiment adds a trial, or settles it. */
typedef struct {
    const Change *change;
    bool settled;
    bool mirrored; /* the new PTX goes through the old ptxas, for want of the other way */
    bool has_trial;
    size_t trial;
    Needs needs;
    const Pair *twin;
} Suspect;

typedef VEC(Suspect) Suspects;

typedef struct {
    bool (*add)(Inquiry *inquiry, Suspect *suspect);
    void (*read)(Suspect *suspect, Results results);
} Experiment;

static bool is_open(const Change *change)
{
    return !json_get_text(change->json, "stage") && change->old && change->metric != METRIC_COMPILE_MS &&
           metric_can_be_followed(change->metric) && change->old->toolchain_hash && change->new->toolchain_hash &&
           !results_share_toolchain(change->old, change->new);
}

bool blame_is_wanted(const Comparison *comparison)
{
    VEC_FOR_EACH (change, comparison->changes)
        if (is_open(change))
            return true;
    return false;
}

static bool settle(Suspect *suspect, const char *stage)
{
    json_set_text(suspect->change->json, "stage", stage);
    suspect->settled = true;
    return false;
}

/* Whether only a launch shows it. */
static bool is_at_run_time(const Change *change)
{
    const Result *failed = result_failed(change->new) ? change->new : change->old;

    return change->metric == METRIC_TIME_US ||
           (change->metric == METRIC_STATUS && failed->device && failed->status != STATUS_OVER_LIMIT);
}

static bool is_built(const Result *result)
{
    return !isnan(result->registers);
}

/* As far as a compile tells. Occupancy and the statuses that a compile decides follow from the resource figures. */
static bool is_like(const Change *change, const Result *trial, const Result *other)
{
    bool like = is_built(trial) == is_built(other);

    if (is_at_run_time(change))
        return trial->code_hash && results_agree(trial, other, RESULT_CODE_HASH);
    if (change->metric == METRIC_STATUS && !(is_built(change->old) && is_built(change->new)))
        return like;
    for (Metric metric = METRIC_REGISTERS; metric < METRIC_OCCUPANCY; metric++)
        if (change->metric == metric || change->metric == METRIC_STATUS ||
            (change->metric == METRIC_OCCUPANCY && (metric == METRIC_REGISTERS || metric == METRIC_SHARED_BYTES)))
            like = like && results_agree(trial, other, metric_fields[metric]);
    return like;
}

static Likeness likeness(const Change *change, const Result *trial)
{
    if (!result_tried(trial) || (!is_built(trial) && is_built(change->old) && is_built(change->new)))
        return LIKE_UNKNOWN;
    return is_like(change, trial, change->old)   ? LIKE_OLD
           : is_like(change, trial, change->new) ? LIKE_NEW
                                                 : LIKE_NEITHER;
}

static bool add_trial(Inquiry *inquiry, Suspect *suspect, Variant variant)
{
    Needs needs = suspect->needs;

    needs.on = TARGET_NONE;
    suspect->trial = lab_add(&inquiry->lab, &needs, (Yardsticks){0}, &variant, 1);
    return true;
}

/* Source and toolchain both moved: the old source goes through the new toolchain. */
static bool add_old_source(Inquiry *inquiry, Suspect *suspect)
{
    const Change *change = suspect->change;
    Variant variant;
    Error unused;

    if (results_share_source(change->old, change->new))
        return false;
    if (!inquiry_needs(inquiry, change->new->json, &suspect->needs))
        return settle(suspect, NULL);
    suspect->needs.on = TARGET_NONE;
    return restore_variant(&inquiry->lab, change->old->json, &suspect->needs, &variant, &unused)
               ? add_trial(inquiry, suspect, variant)
               : settle(suspect, NULL);
}

static void read_old_source(Suspect *suspect, Results results)
{
    Likeness like = likeness(suspect->change, &results.items[suspect->trial]);

    if (like != LIKE_NEW)
        settle(suspect, like == LIKE_OLD ? "source" : NULL);
}

static const char *stage_of(const Suspect *suspect, Likeness like)
{
    return like == LIKE_UNKNOWN                      ? NULL
           : like == LIKE_NEITHER                    ? "both"
           : (like == LIKE_OLD) != suspect->mirrored ? "front-end"
                                                     : "ptxas";
}

static bool add_crossed(Inquiry *inquiry, Suspect *suspect)
{
    const Change *change = suspect->change;
    const Result *ptx_of = suspect->mirrored ? change->new : change->old;
    Variant variant;
    Error unused;

    return inquiry_needs(inquiry, (suspect->mirrored ? change->old : change->new)->json, &suspect->needs) &&
           inquiry_outline(inquiry, ptx_of->json, &variant) &&
           lab_use_code(&inquiry->lab, ptx_of->json, false, &variant, &unused) && add_trial(inquiry, suspect, variant);
}

/* Where no ptxas had a say, there is nothing to cross. */
static bool add_old_ptx(Inquiry *inquiry, Suspect *suspect)
{
    const Change *change = suspect->change;
    bool simulated = is_at_run_time(change) && text_equal(change->new->device, "sim") &&
                     results_agree(change->old, change->new, RESULT_DEVICE);
    bool estimated = text_equal(change->new->resources_from, "estimate") &&
                     results_agree(change->old, change->new, RESULT_RESOURCES_FROM);

    return simulated || estimated ? settle(suspect, "front-end") : add_crossed(inquiry, suspect);
}

static bool add_new_ptx(Inquiry *inquiry, Suspect *suspect)
{
    if (suspect->has_trial || !results_share_source(suspect->change->old, suspect->change->new))
        return false;
    suspect->mirrored = true;
    return add_crossed(inquiry, suspect);
}

/* A ptxas that refuses one PTX and takes another may be right to, so neither stage is proved at fault. */
static void read_crossed(Suspect *suspect, Results results)
{
    const Change *change = suspect->change;
    const Result *trial = &results.items[suspect->trial], *unbuilt = is_built(change->old) ? change->new : change->old;
    Likeness like = likeness(change, trial);

    if (like == LIKE_UNKNOWN || strstr(trial->message ?: "", "Unsupported .version"))
        suspect->has_trial = false;
    else if (!is_built(unbuilt) && is_built(trial) && strstr(unbuilt->message ?: "", "ptxas"))
        settle(suspect, NULL);
    else if (like != LIKE_NEITHER || !is_at_run_time(change))
        settle(suspect, stage_of(suspect, like));
}

/* The crossed code is neither the old nor the new, so it has to be launched. */
static bool add_launch(Inquiry *inquiry, Suspect *suspect)
{
    const Change *change = suspect->change;
    Recalled recalled;
    Variant old, crossed;
    Error unused;

    if (!suspect->has_trial || !inquiry_recall(inquiry, change->new->json, &recalled, &unused) ||
        !inquiry_binary(inquiry, change->old->json, &recalled.variant, &old, &unused))
        return false;
    crossed = recalled.variant;
    if (!lab_use_code(&inquiry->lab, (suspect->mirrored ? change->new : change->old)->json, false, &crossed, &unused))
        return false;
    Yardsticks judges = {result_failed(change->old) ? &recalled.baseline : &old, recalled.reference};
    suspect->trial = change->metric == METRIC_TIME_US ? duel_add(&inquiry->lab, &suspect->needs, &old, &crossed)
                                                      : lab_add(&inquiry->lab, &suspect->needs, judges, &crossed, 1);
    return true;
}

static Likeness likeness_in_time(const Change *change, Results results, size_t trial)
{
    const char *why;
    json_t *duel = duel_read(results, trial, &why);
    double share = (time_rule_ratio(duel) - 1) / (json_get_figure(change->json, "remeasured_ratio") - 1);

    json_decref(duel);
    return isnan(share)              ? LIKE_UNKNOWN
           : share < SMALL_SHARE     ? LIKE_OLD
           : share > 1 - SMALL_SHARE ? LIKE_NEW
                                     : LIKE_NEITHER;
}

static void read_launch(Suspect *suspect, Results results)
{
    const Change *change = suspect->change;
    const Result *trial = &results.items[suspect->trial];

    settle(suspect,
           stage_of(suspect, change->metric == METRIC_TIME_US ? likeness_in_time(change, results, suspect->trial)
                             : !result_tried(trial) || !is_built(trial)           ? LIKE_UNKNOWN
                             : result_failed(trial) == result_failed(change->old) ? LIKE_OLD
                                                                                  : LIKE_NEW));
}

static bool make_experiment(Inquiry *inquiry, Suspects suspects, const Experiment *experiment, Error *err)
{
    bool *added = ARENA_ARRAY(inquiry->arena, bool, suspects.count);

    for (size_t i = 0; i < suspects.count; i++)
        added[i] = !suspects.items[i].settled && experiment->add(inquiry, &suspects.items[i]);
    json_t *results = lab_run(&inquiry->lab, err);
    Results trials = results_from_json(inquiry->arena, results);
    for (size_t i = 0; results && i < suspects.count; i++) {
        suspects.items[i].has_trial |= added[i] && experiment->read == read_crossed;
        if (added[i])
            experiment->read(&suspects.items[i], trials);
    }
    json_decref(results);
    return results != NULL;
}

/* The same variant under the vendor's backend, whose PTX is what the embedded one was given. */
static const Pair *vendor_twin(const Comparison *comparison, const Change *change)
{
    static const ResultField shared[] = {RESULT_SUITE, RESULT_CASE, RESULT_RIVAL,    RESULT_PARAMS,
                                         RESULT_FLAGS, RESULT_ARCH, RESULT_TOOLCHAIN};

    VEC_FOR_EACH (pair, comparison->pairs) {
        bool twin = pair->new &&text_equal(pair->new->backend, "vendor") && pair->new->ptx_hash;
        for (size_t i = 0; twin && i < COUNT_OF(shared); i++)
            twin = results_agree(pair->new, change->new, shared[i]);
        if (twin && pair_last(pair) && pair_last(pair)->run == change->old->run)
            return pair;
    }
    return NULL;
}

/* The stored PTX is the embedded backend's, which asks ptxas as it works; so "before ptxas" is not yet "front end". */
static void reopen_embedded(const Comparison *comparison, Suspect *suspect)
{
    const Change *change = suspect->change;
    const char *stage = json_get_text(change->json, "stage");

    suspect->settled = true;
    if (!text_equal(change->new->backend, "embedded") || !(text_equal(stage, "front-end") || text_equal(stage, "both")))
        return;
    suspect->twin = vendor_twin(comparison, change);
    if (!results_agree(change->old, change->new, RESULT_KFARM_VERSION)) {
        settle(suspect, suspect->twin && results_agree(pair_last(suspect->twin), suspect->twin->new, RESULT_PTX_HASH)
                            ? "embedded"
                            : NULL);
    } else if (suspect->has_trial) {
        settle(suspect, NULL);
        suspect->settled = !suspect->twin;
    }
}

/* The old front end's PTX goes through the backend and the new ptxas. */
static bool add_through_backend(Inquiry *inquiry, Suspect *suspect)
{
    Variant variant;
    Error unused;

    if (!inquiry_needs(inquiry, suspect->change->new->json, &suspect->needs) ||
        !inquiry_outline(inquiry, suspect->change->old->json, &variant) ||
        !lab_use_code(&inquiry->lab, pair_last(suspect->twin)->json, false, &variant, &unused))
        return false;
    variant.backend = BACKEND_EMBEDDED;
    return add_trial(inquiry, suspect, variant);
}

/* An outline lacks some of what the backend knew, so only an exact match proves anything. */
static void read_through_backend(Suspect *suspect, Results results)
{
    Likeness like = likeness(suspect->change, &results.items[suspect->trial]);

    settle(suspect, like == LIKE_OLD ? "front-end" : like == LIKE_NEW ? "ptxas" : NULL);
}

bool blame_changes(Inquiry *inquiry, const Comparison *comparison, Error *err)
{
    static const Experiment experiments[] = {{add_old_source, read_old_source},
                                             {add_old_ptx, read_crossed},
                                             {add_new_ptx, read_crossed},
                                             {add_launch, read_launch}};
    Suspects suspects = {0};

    VEC_FOR_EACH (change, comparison->changes)
        if (is_open(change))
            VEC_PUSH(inquiry->arena, suspects, (Suspect){.change = change});
    for (size_t i = 0; i < COUNT_OF(experiments); i++)
        if (!make_experiment(inquiry, suspects, &experiments[i], err))
            return false;
    VEC_FOR_EACH (suspect, suspects)
        reopen_embedded(comparison, suspect);
    return make_experiment(inquiry, suspects, &(Experiment){add_through_backend, read_through_backend}, err);
}
