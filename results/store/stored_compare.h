/* Gives runs of the database to the judge, for the routes. */
#ifndef RESULTS_STORE_STORED_COMPARE_H
#define RESULTS_STORE_STORED_COMPARE_H

#include "results/store/db.h"

enum { STORED_COMPARE_MOST_RESULTS = 20000 };

/* The report, by the default rules; either run may be 0. NULL if one has too many results. */
json_t *stored_compare(Db *db, int64_t base, int64_t latest);

/* {"verdict", "reason", "counts"} of a run by itself. NULL if it is 0, or has too many results. */
json_t *stored_verdict(Db *db, int64_t run);

#endif
