#include "workflows/tune/ranking.h"

#include "common/base/log.h"
#include "common/data/status.h"
#include "plan/search/objectives.h"
#include "results/judge/finals.h"
#include "workflows/runs/follow.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_FINALISTS = 4, ROUNDS = 5 };
enum { ROUNDS_AFTER_FAILURE = 25 }; /* a variant that is wrong in half its launches may well pass five */
#define FINALIST_FACTOR 1.1         /* a variant further behind than this has lost */

static bool is_baseline(const Contender *contender)
{
    return text_equal(json_get_text(contender->result, "variant"), json_get_text(contender->result, "baseline"));
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

/* Ties go to the faster, then to the baseline, then to the earlier trial. */
static int by_costs(const void *first, const void *second)
{
    const Contender *a = first, *b = second;
    int order = 0;

    for (size_t i = 0; !order && i < MAX_OBJECTIVES; i++)
        order = compare(a->costs.of[i], b->costs.of[i]);
    order = order ? order : compare(b->speedup, a->speedup);
    order = order ? order : is_baseline(b) - is_baseline(a);
    return order ? order : (a->levels > b->levels) - (a->levels < b->levels);
}

static int by_speedup(const void *first, const void *second)
{
    const Contender *a = first, *b = second;

    return compare(b->speedup, a->speedup);
}

static void enter(const Tuner *tuner, Ranking *ranking, json_t *result, const Level *levels, json_t *entered)
{
    const char *id = json_get_string(result, "variant");
    Contender contender = {result, levels, .low = NAN, .high = NAN, .final_time_us = NAN};
    double baseline_us = json_get_figure(result, "baseline_time_us");

    if (json_object_get(entered, id) || !tuner_costs(tuner, result, &contender.costs))
        return;
    json_set_bool(entered, id, true);
    baseline_us = isnan(baseline_us) ? json_get_figure(tuner_baseline_result(tuner), "time_us") : baseline_us;
    contender.speedup = baseline_us / json_get_figure(result, "time_us");
    VEC_PUSH(tuner->arena, ranking->contenders, contender);
}

Point contender_point(const Tuner *tuner, const Contender *contender)
{
    return contender->levels ? variants_point(&tuner->variants, contender->levels) : tuner->variants.baseline;
}

/* Each round is one job, and so one device; the order turns, so that no variant is always last. */
static bool submit_rounds(const Tuner *tuner, const Ranking *ranking, size_t rounds, Submission *submission, Error *err)
{
    Plan plan = tuner->plan;
    Wave wave = {.most_tasks = MAX_JOB_TASKS};
    json_t *fields =
        json_pack("{ssso}", "kind", "finals", "label", json_sprintf("finals of %" PRId64, tuner->submission.run));
    bool ok = submit_open(submission, tuner->client, tuner->request, &plan, fields, err);

    tuner_keep_model(tuner, ranking->contenders.items->result);
    plan.options.times_code_once = plan.options.stops_early = false;
    plan.options.no_estimate = true; /* the search has counted the work */
    for (size_t round = 0; ok && round < rounds; round++) {
        wave.points.count = 0;
        for (size_t i = 0; i < ranking->finalists; i++)
            VEC_PUSH(NULL, wave.points,
                     contender_point(tuner, &ranking->contenders.items[(i + round) % ranking->finalists]));
        ok = plan_emit_wave(&plan, &wave, submit_job, submission, err);
    }
    VEC_FREE(wave.points);
    if (ok && submit_start(submission, &plan, err))
        return true;
    submit_cancel(submission, "its submission failed");
    return false;
}

/* It is timed in every round anyway, and must win if no finalist is faster after all. */
static void admit_baseline(Ranking *ranking)
{
    Contender *ranked = ranking->contenders.items;
    size_t at = ranking->finalists;

    while (at < ranking->contenders.count && !is_baseline(&ranked[at]))
        at++;
    if (at == ranking->contenders.count || ranked[at].costs.of[0] > FINALIST_FACTOR * ranked->costs.of[0])
        return;
    Contender baseline = ranked[at];
    memmove(&ranked[ranking->finalists + 1], &ranked[ranking->finalists], (at - ranking->finalists) * sizeof baseline);
    ranked[ranking->finalists++] = baseline;
}

static void choose_finalists(const Tuner *tuner, Ranking *ranking)
{
    const Contender *ranked = ranking->contenders.items;
    bool by_time = text_equal(tuner->settings.objectives.items[0], OBJECTIVE_TIME);
    size_t most = MIN(ranking->contenders.count, by_time ? MOST_FINALISTS : 1);

    qsort(ranking->contenders.items, ranking->contenders.count, sizeof(Contender), by_costs);
    ranking->finalists = 0;
    while (ranking->finalists < most && ranked[ranking->finalists].costs.of[0] <= FINALIST_FACTOR * ranked->costs.of[0])
        ranking->finalists++;
    if (by_time)
        admit_baseline(ranking);
}

static void unseat(Arena *arena, Ranking *ranking, size_t at, const Result *failure)
{
    const char *message = arena_strdup(arena, failure->message ? failure->message : "");

    log_warning("variant %s passed once but cannot win: it then ended as %s: %s", failure->variant,
                status_name(failure->status), message);
    VEC_PUSH(arena, ranking->unseated, (Unseated){ranking->contenders.items[at].result, failure->status, message});
    memmove(&ranking->contenders.items[at], &ranking->contenders.items[at + 1],
            (--ranking->contenders.count - at) * sizeof(Contender));
    ranking->finalists--;
}

static void take_finals(Tuner *tuner, Ranking *ranking, Results finals, size_t rounds)
{
    for (size_t i = 0; i < ranking->finalists;) {
        Contender *contender = &ranking->contenders.items[i];
        Finalist finalist = finals_judge(finals, json_get_text(contender->result, "variant"));
        if (finalist.failure) {
            unseat(tuner->arena, ranking, i, finalist.failure);
            continue;
        }
        if (finalist.rounds < rounds)
            tuner->cut_by = "its best variants could not all be checked and timed again";
        contender->speedup = isnan(finalist.speedup) ? contender->speedup : finalist.speedup;
        contender->low = finalist.low;
        contender->high = finalist.high;
        contender->final_time_us = finalist.time_us;
        i++;
    }
    qsort(ranking->contenders.items, ranking->finalists, sizeof(Contender), by_speedup);
}

static bool hold_finals(Tuner *tuner, Ranking *ranking, Error *err)
{
    size_t rounds = ranking->unseated.count ? ROUNDS_AFTER_FAILURE : ROUNDS;
    Submission submission;

    if (!ranking->finalists || (ranking->finalists == 1 && is_baseline(ranking->contenders.items)))
        choose_finalists(tuner, ranking);
    json_t *run = submit_rounds(tuner, ranking, rounds, &submission, err)
                      ? follow_to_end(tuner->client, submission.run, true, NULL, err)
                      : NULL;
    if (run)
        take_finals(tuner, ranking, results_from_json(tuner->arena, json_object_get(run, "results")), rounds);
    json_decref(run);
    return run != NULL;
}

static bool hold_finals_until_none_fails(Tuner *tuner, Ranking *ranking, Error *err)
{
    for (size_t before = SIZE_MAX;
         before != ranking->contenders.count && ranking->contenders.count && !tuner->cut_by;) {
        before = ranking->contenders.count;
        if (!hold_finals(tuner, ranking, err))
            return false;
    }
    return true;
}

bool ranking_make(Tuner *tuner, Ranking *ranking, Error *err)
{
    json_t *entered = json_object();

    *ranking = (Ranking){0};
    for (size_t trial = 0; trial < tuner->ids.count; trial++)
        enter(tuner, ranking, tuner_result(tuner, trial), points_at(&search_trials(tuner->search)->points, trial),
              entered);
    enter(tuner, ranking, tuner_baseline_result(tuner), NULL, entered);
    json_decref(entered);
    if (!ranking->contenders.count)
        return true;
    qsort(ranking->contenders.items, ranking->contenders.count, sizeof(Contender), by_costs);
    return tuner->plan.targets.items->on != TARGET_GPU || hold_finals_until_none_fails(tuner, ranking, err);
}

VerdictKind ranking_verdict(const Tuner *tuner, const Ranking *ranking)
{
    json_t *results = json_array(), *result;
    const char *id;

    json_object_foreach (tuner->results, id, result)
        json_array_append(results, result);
    VerdictKind verdict = verdict_of_search(tuner->arena, results_from_json(tuner->arena, results), !tuner->cut_by,
                                            ranking->contenders.count > 0);
    json_decref(results);
    return verdict;
}

bool contender_is_specialised(const Contender *contender)
{
    return passes_in_effect(passes_named_by(json_object_get(contender->result, "passes"))).mode[PASS_SPECIALIZE] !=
           PASS_OFF;
}

bool contender_within_noise(const Contender *contender)
{
    return contender->low <= 1 && contender->high >= 1;
}
