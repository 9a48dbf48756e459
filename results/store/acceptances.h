/* What users have accepted: regressions, and gaps in a night's evidence. Errors show at db_commit. */
#ifndef RESULTS_STORE_ACCEPTANCES_H
#define RESULTS_STORE_ACCEPTANCES_H

#include "results/store/db.h"

/* The result in which the newest night shows the change with this id, or else the newest that it could be of: its
 * identifying fields, with "change" and "metric". A gap has a "reason" for a metric. NULL if there is none. */
json_t *acceptances_find(Db *db, const char *change);

/* Accepts each that was found, as far as its result shows it, and renews the verdicts of the nights that have it. */
void acceptances_add(Db *db, const json_t *found, const char *note);

/* For each of these ids that has one, its newest acceptance: the accepted result, with "change" and "note". */
json_t *acceptances_of(Db *db, const json_t *changes);

#endif
