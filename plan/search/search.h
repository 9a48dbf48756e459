/* A search proposes points of a domain, never one twice, and is told what they cost. Any number of trials may be under
 * way. The same seed and the same calls give the same proposals. */
#ifndef PLAN_SEARCH_SEARCH_H
#define PLAN_SEARCH_SEARCH_H

#include "plan/search/domain.h"
#include "plan/search/trials.h"

typedef enum { STRATEGY_MODEL, STRATEGY_RANDOM, STRATEGY_EXHAUSTIVE, STRATEGY_COUNT } Strategy;
extern const char *const strategy_names[STRATEGY_COUNT + 1];

typedef struct Search Search;

/* The domain is borrowed. For an exhaustive search it must be listed. */
Search *search_new(const Domain *domain, Strategy strategy, size_t objectives, uint64_t seed);
void search_free(Search *search);

/* Before the first proposal, in a listed domain: makes it exhaustive, from the extreme values inwards. The slowest
 * compiles are at the extremes, and one that comes last leaves every other core idle. */
void search_from_edges(Search *search);

/* Each of these two starts a trial, which is then the last of the trials, or gives false: when nothing is left to
 * propose, and when the caller's own point has been tried. */
bool search_propose(Search *search);
bool search_insist(Search *search, const Level *point);

/* `costs` is NULL for a trial that failed. A trial may be told again, when it has been measured better. */
void search_tell(Search *search, size_t trial, const Costs *costs);

const Trials *search_trials(const Search *search);

#endif
