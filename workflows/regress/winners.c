#include "workflows/regress/winners.h"

#include "common/base/statistics.h"
#include "results/judge/verdict.h"

#include <math.h>

enum { GPU_ROUNDS = 5 };

typedef struct {
    const json_t *leaders; /* the winner first */
    const Needs *needs;
    size_t position, rounds;
} Contest;

/* The search's own toolchain if tonight has it by that name, else the first of its architecture. */
static const Needs *choose_target(const Plan *plan, const json_t *winner)
{
    const Needs *chosen = NULL;

    VEC_FOR_EACH (needs, plan->targets)
        if (needs->on != TARGET_NONE && text_equal(needs->arch, json_get_text(winner, "arch")) &&
            (needs->on == TARGET_SIM) == text_equal(json_get_text(winner, "device"), "sim") &&
            (!chosen || text_equal(needs->toolchain, json_get_text(winner, "toolchain"))))
            chosen = needs;
    return chosen;
}

static bool add_contest(Inquiry *inquiry, Contest *contest)
{
    size_t count = json_array_size(contest->leaders);
    Recalled recalled = {0};
    Error unused;

    contest->needs = choose_target(inquiry->plan, json_array_get(contest->leaders, 0));
    if (!contest->needs)
        return false;
    contest->rounds = contest->needs->on == TARGET_GPU ? GPU_ROUNDS : 1;
    Variant *turns = ARENA_ARRAY(inquiry->arena, Variant, count * contest->rounds);
    JSON_FOR_EACH (leader, contest->leaders) {
        if (!recall_variant(inquiry->arena, inquiry->plan, contest->needs, leader, &recalled, &unused))
            return false;
        for (size_t round = 0; round < contest->rounds; round++)
            turns[round * count + leader_index] = recalled.variant;
    }
    lab_add_files(&inquiry->lab, inquiry->plan);
    contest->position =
        lab_add(&inquiry->lab, contest->needs, inquiry_yardsticks(&recalled), turns, count * contest->rounds);
    return true;
}

/* Infinite for one that fails, and NaN where there is no telling. */
static double time_of(const Contest *contest, const json_t *results, size_t leader)
{
    double times_us[GPU_ROUNDS];

    for (size_t round = 0; round < contest->rounds; round++) {
        Result trial = result_from_json(
            json_array_get(results, contest->position + round * json_array_size(contest->leaders) + leader));
        times_us[round] = trial.time_us;
        if (result_failed(&trial) || isnan(times_us[round]))
            return result_failed(&trial) ? INFINITY : NAN;
    }
    return statistics_quantile(times_us, contest->rounds, 0.5);
}

static json_t *name_of(const json_t *leader)
{
    json_t *name = json_object();

    for (const char *const *field = (const char *const[]){"rival", "params", "flags", "backend", "passes", NULL};
         *field; field++)
        json_object_set(name, *field, json_object_get(leader, *field));
    return name;
}

static json_t *read_contest(const Rules *rules, const Contest *contest, const json_t *results)
{
    const json_t *winner = json_array_get(contest->leaders, 0), *best = winner;
    double winner_us = time_of(contest, results, 0), best_us = winner_us;

    JSON_FOR_EACH (leader, contest->leaders) {
        double us = time_of(contest, results, leader_index);
        if (us < best_us && us * (1 + rules->step[METRIC_TIME_US]) < winner_us)
            best = leader, best_us = us;
    }
    if (isnan(winner_us))
        return NULL;
    return json_pack("{sOsOsOsosOsosbsososs}", "suite", json_object_get(winner, "suite"), "case",
                     json_object_get(winner, "case"), "arch", json_object_get(winner, "arch"), "toolchain",
                     json_text(contest->needs->toolchain), "search", json_object_get(winner, "run"), "winner",
                     name_of(winner), "still_best", best == winner && isfinite(best_us), "best",
                     isfinite(best_us) ? name_of(best) : json_null(), "speedup", json_figure(winner_us / best_us),
                     "time_from", contest->needs->on == TARGET_GPU ? "gpu" : "model");
}

json_t *winners_check(Inquiry *inquiry, const Rules *rules, Error *err)
{
    json_t *answer = client_get(inquiry->lab.archive, "winners", NULL, err);
    VEC(Contest) contests = {0};

    JSON_FOR_EACH (leaders, json_object_get(answer, "winners")) {
        Contest contest = {.leaders = leaders};
        if (add_contest(inquiry, &contest))
            VEC_PUSH(inquiry->arena, contests, contest);
    }
    json_t *results = answer ? lab_run(&inquiry->lab, err) : NULL, *verdicts = results ? json_array() : NULL;
    for (size_t i = 0; results && i < contests.count; i++)
        json_array_append_new(verdicts, read_contest(rules, &contests.items[i], results));
    json_decref(results);
    json_decref(answer);
    return verdicts;
}
