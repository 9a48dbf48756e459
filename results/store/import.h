/* Results that were measured elsewhere, as plain records with the fields that `kfarm export` prints. */
#ifndef RESULTS_STORE_IMPORT_H
#define RESULTS_STORE_IMPORT_H

#include "results/store/db.h"

/* Whether it has what every result needs, and each figure is a number or null. */
bool import_check(const json_t *result, Error *err);

/* Gives it the fields that a record may leave out, its variant's id among them. */
void import_complete(json_t *result);

/* `result` must have passed the check. Its series follows from its fields, as any other's does. */
void import_store(Db *db, int64_t run, int64_t position, json_t *result);
void import_set_date(Db *db, int64_t run, const char *started_at);

#endif
