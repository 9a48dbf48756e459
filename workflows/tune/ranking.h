/* Who won. The lowest of many noisy times flatters its variant, so on a GPU the best few are timed again, in rounds
 * that each hold the baseline too, and those rounds alone decide. They are a run of their own, and are held
 * anew until no finalist fails. */
#ifndef WORKFLOWS_TUNE_RANKING_H
#define WORKFLOWS_TUNE_RANKING_H

#include "results/judge/verdict.h"
#include "workflows/tune/tuner.h"

typedef struct {
    json_t *result;      /* the search's; borrowed */
    const Level *levels; /* NULL for a baseline outside the domain */
    Costs costs;
    /* The baseline's time over its own, with the 95% interval; each is NaN where it is not known. */
    double speedup, low, high;
    double final_time_us;
} Contender;

/* A variant that passed in the search and failed in the finals. */
typedef struct {
    const json_t *result; /* the search's */
    Status status;
    const char *message;
} Unseated;

typedef struct {
    VEC(Contender) contenders; /* all that can win, the winner first */
    size_t finalists;          /* how many of the first were timed again */
    VEC(Unseated) unseated;
} Ranking;

/* Sets the tuner's `cut_by` if the finals could not be held. */
bool ranking_make(Tuner *tuner, Ranking *ranking, Error *err);

/* Clean if there is a winner that has stood whatever finals were due. */
VerdictKind ranking_verdict(const Tuner *tuner, const Ranking *ranking);

Point contender_point(const Tuner *tuner, const Contender *contender);
bool contender_is_specialised(const Contender *contender);

/* Whether its interval leaves room for no gain at all. */
bool contender_within_noise(const Contender *contender);

#endif
