#include "workflows/tune/ranking.h"

#include "common/base/log.h"
#include "common/base/statistics.h"
#include "common/data/status.h"
#include "plan/search/objectives.h"
#include "workflows/runs/follow.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_FINALISTS = 4, ROUNDS = 5 };
#define STUDENT_95 2.776    /* for ROUNDS - 1 degrees of freedom */
#define FINALIST_FACTOR 1.1 /* a variant further behind than this has lost */
#define LEAST_MARGIN 0.005  /* rounds a moment apart agree better than the same rounds would tomorrow */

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

    return a->failed_again != b->failed_again ? a->failed_again - b->failed_again : compare(b->speedup, a->speedup);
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
static bool submit_rounds(const Tuner *tuner, const Ranking *ranking, Submission *submission, Error *err)
{
    Plan plan = tuner->plan;
    Wave wave = {.most_tasks = MAX_JOB_TASKS};
    json_t *fields =
        json_pack("{ssso}", "kind", "finals", "label", json_sprintf("finals of %" PRId64, tuner->submission.run));
    bool ok = submit_open(submission, tuner->client, tuner->request, &plan, fields, err);

    plan.options.times_code_once = plan.options.stops_early = false;
    for (size_t round = 0; ok && round < ROUNDS; round++) {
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

/* Student's interval on the logarithms of the rounds' ratios. */
static void judge(Contender *contender, const json_t *results)
{
    double times_us[ROUNDS], sum = 0, squares = 0;
    size_t rounds = 0;

    JSON_FOR_EACH (result, results) {
        Status status = STATUS_NOT_RUN;
        if (!text_equal(json_get_text(result, "variant"), json_get_text(contender->result, "variant")) ||
            rounds == ROUNDS)
            continue;
        status_parse(json_get_text(result, "status"), &status);
        if (status_is_failure(status) && !contender->failed_again)
            log_warning("variant %s passed once but cannot win: it then ended as %s: %s",
                        json_get_string(result, "variant"), status_name(status), json_get_string(result, "message"));
        contender->failed_again |= status_is_failure(status);
        times_us[rounds] = json_get_figure(result, "time_us");
        double gain = log(json_get_figure(result, "baseline_time_us") / times_us[rounds]);
        sum += isnan(gain) ? 0 : gain;
        squares += isnan(gain) ? 0 : gain * gain;
        rounds += !isnan(gain);
    }
    if (rounds < ROUNDS)
        return;
    double mean = sum / ROUNDS, variance = fmax(squares - ROUNDS * mean * mean, 0) / (ROUNDS - 1);
    double margin = fmax(STUDENT_95 * sqrt(variance / ROUNDS), LEAST_MARGIN);
    contender->speedup = exp(mean);
    contender->low = exp(mean - margin);
    contender->high = exp(mean + margin);
    contender->final_time_us = statistics_quantile(times_us, ROUNDS, 0.5);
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

static bool hold_finals(Tuner *tuner, Ranking *ranking, Error *err)
{
    Contender *ranked = ranking->contenders.items;
    bool by_time = text_equal(tuner->settings.objectives.items[0], OBJECTIVE_TIME);
    size_t most = MIN(ranking->contenders.count, by_time ? MOST_FINALISTS : 1);
    Submission submission;

    while (ranking->finalists < most && ranked[ranking->finalists].costs.of[0] <= FINALIST_FACTOR * ranked->costs.of[0])
        ranking->finalists++;
    if (by_time)
        admit_baseline(ranking);
    json_t *run = submit_rounds(tuner, ranking, &submission, err)
                      ? follow_to_end(tuner->client, submission.run, true, NULL, err)
                      : NULL;
    if (!run)
        return false;

    for (size_t i = 0; i < ranking->finalists; i++)
        judge(&ranked[i], json_object_get(run, "results"));
    json_decref(run);
    qsort(ranked, ranking->finalists, sizeof *ranked, by_speedup);
    for (; ranking->finalists && ranked[ranking->finalists - 1].failed_again;
         ranking->finalists--, ranking->contenders.count--)
        for (size_t i = ranking->finalists; i < ranking->contenders.count; i++)
            ranked[i - 1] = ranked[i];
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
    return tuner->cut_by || tuner->plan.targets.items->on != TARGET_GPU || hold_finals(tuner, ranking, err);
}

bool contender_is_specialised(const Contender *contender)
{
    const char *mode = json_get_text(json_object_get(contender->result, "passes"), pass_names[PASS_SPECIALIZE]);

    return mode && !text_equal(mode, pass_mode_name(PASS_SPECIALIZE, PASS_OFF));
}

bool contender_within_noise(const Contender *contender)
{
    return contender->low <= 1 && contender->high >= 1;
}
