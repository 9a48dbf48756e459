/* Runs a search on a recording. The search sees a time only by spending a trial on it. */
#ifndef PLAN_SEARCH_REPLAY_H
#define PLAN_SEARCH_REPLAY_H

#include "plan/search/recording.h"
#include "plan/search/search.h"

/* Proposes up to `batch` points and then tells their times. False once the budget or the rows are spent. */
bool replay_batch(const Recording *recording, Search *search, size_t budget, size_t batch);

#endif
