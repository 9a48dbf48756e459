/* Runs a search on a recording. The search sees a time only by spending a trial on it. */
#ifndef COORDINATOR_SEARCH_REPLAY_H
#define COORDINATOR_SEARCH_REPLAY_H

#include "coordinator/search/recording.h"
#include "coordinator/search/search.h"

/* Proposes up to `batch` points and then tells their times. False once the budget or the rows are spent. */
bool replay_batch(const Recording *recording, Search *search, size_t budget, size_t batch);

#endif
