/* A search as its stored trials tell it, for the dashboard. */
#ifndef COORDINATOR_API_REVIEW_H
#define COORDINATOR_API_REVIEW_H

#include "results/store/db.h"

/* `view` is {"run", "results"}. Adds "objectives", "effects", "vars" (the params that are no macros), the position of
 * the "winner" or null, its "speedup", and to each result that could win its "cost" in the first objective. */
void review_search(Db *db, const json_t *settings, json_t *view);

#endif
