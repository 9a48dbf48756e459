/* Removes what is bulky and old: samples, code and sources. Every run, result and figure stays. */
#ifndef RESULTS_STORE_PRUNE_H
#define RESULTS_STORE_PRUNE_H

#include "results/store/db.h"

/* Chooses among the runs that ended at least `days` ago, once for each connection. Gives how much it chose:
 * {runs, samples, artefacts, artefact_bytes}, where `samples` counts results. NULL on failure. */
json_t *prune_choose(Db *db, int64_t days, Error *err);

/* Removes what was chosen, and then shrinks the file unless a run is under way. */
bool prune_remove(Db *db, Error *err);

#endif
