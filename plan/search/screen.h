/* Lets the compiler inform a search. Several points are nominated for each trial, and are compiled but not run.
 * A second model, which sees their registers, spills and occupancy beside the axes, then chooses the trials among them.
 * Nominees that cannot win, or have the code and launch of a trial, teach the first model at no cost and are chosen
 * last. */
#ifndef PLAN_SEARCH_SCREEN_H
#define PLAN_SEARCH_SCREEN_H

#include "common/base/json.h"
#include "plan/search/search.h"

/* Nominees are compiled for several batches at once, since each round lasts as long as its slowest compile. */
enum { NOMINEES_PER_TRIAL = 3, BATCHES_PER_ROUND = 2 };

typedef struct Screen Screen;

/* It starts trials in the search, and follows what that is told. NULL if the domain leaves no room for more axes. */
Screen *screen_new(const Domain *domain, Search *search, uint64_t seed);
void screen_free(Screen *screen);

/* A point that is neither a nominee nor a trial. */
bool screen_nominate(Screen *screen, Level *point);

/* What compiling the point gave, as in a result. `launch` stands for all else that its outcome depends on. */
void screen_describe(Screen *screen, const Level *point, const json_t *result, const char *launch);

/* As search_propose. */
bool screen_propose(Screen *screen);

#endif
