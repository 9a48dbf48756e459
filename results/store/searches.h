/* What searches need of the store, beyond runs and results. */
#ifndef RESULTS_STORE_SEARCHES_H
#define RESULTS_STORE_SEARCHES_H

#include "results/store/db.h"

/* Does nothing if `settings` is NULL. */
void searches_set_settings(Db *db, int64_t run, const json_t *settings);

/* {"search": settings}, or NULL if the run is no search. */
json_t *searches_settings(Db *db, int64_t run);

/* Makes an ended search open, and forgets the variants that it could not run. False if it is no such run. */
bool searches_reopen(Db *db, int64_t run, bool is_private);

/* The few fastest correct variants of a kernel for each of its sizes, devices and toolchains: all the firsts, newest
 * first, then the seconds. `kernel` has a result's suite, case, entry and source_hash. */
json_t *searches_leaders(Db *db, const json_t *kernel);

/* {"hex": its bytes}, or NULL. */
json_t *searches_artefact(Db *db, const char *hash);

#endif
