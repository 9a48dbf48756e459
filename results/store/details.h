/* What the dashboard reads of one run or one result. */
#ifndef RESULTS_STORE_DETAILS_H
#define RESULTS_STORE_DETAILS_H

#include "results/store/db.h"

/* A run's results in the suite's order, with the fields that a table shows. */
json_t *details_results(Db *db, int64_t run, int64_t limit, RowForm form);

/* With every field, or NULL. */
json_t *details_result(Db *db, int64_t run, int64_t position);

/* [{"path", "hash"}]: the suite file, sources and headers that a run stored for a suite. */
json_t *details_sources(Db *db, int64_t run, const char *suite);

/* {"text", "bytes"} of an artefact, or NULL. The text is null past `most_bytes`. */
json_t *details_text(Db *db, const char *hash, int64_t most_bytes);

/* The run in which a search last timed its best variants again; 0 if none. */
int64_t details_finals(Db *db, int64_t search);

#endif
