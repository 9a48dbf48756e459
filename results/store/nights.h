/* The nights that `kfarm nightly` has judged, and what users have accepted. Errors show at db_commit. */
#ifndef RESULTS_STORE_NIGHTS_H
#define RESULTS_STORE_NIGHTS_H

#include "results/store/db.h"

/* A night comes in pieces, each of which may be repeated: {"first": the number of its first change, "changes",
 * "standards": [[position, metric, result id or null]...]}. The last piece is {"line", "report", "notices": [{"hook",
 * "payload"}...]}; after it the night stays as it is. */
void nights_add(Db *db, int64_t run, const json_t *piece);

/* The report of results/judge/compare.h, with "name" and "verdict": "clean", "regressed" or "incomplete". Its changes
 * have "since", "accepted" and "repair" too. NULL if the run is no night. */
json_t *nights_report(Db *db, int64_t run);

/* The run of the newest night of that line; 0 if none. */
int64_t nights_last(Db *db, const char *line);

/* {"run", "commit"} of the first of these commits that a run has measured, a night of this name if there is one; or
 * NULL. */
json_t *nights_of_commit(Db *db, const char *line, const json_t *commits);

/* {"standards": [{"position", "metric", "result": id or null}...], "results": [those results]} */
json_t *nights_standards(Db *db, int64_t run);

/* The result in which the newest night shows the change with this id, or else the newest that it could be of: its
 * identifying fields, with "change" and "metric". NULL if there is none. */
json_t *nights_find_change(Db *db, const char *change);

/* Accepts what was found, as far as that result shows it. */
void nights_accept(Db *db, const json_t *found, const char *note);

/* For each of these changes that has one, its newest acceptance: the accepted result, with "change" and "note". */
json_t *nights_acceptances(Db *db, const json_t *changes);

/* Replaces those fields of a result that a second look may change. Only until its night is judged. */
void nights_amend(Db *db, int64_t run, json_t *result);

/* The undelivered notices of one hook, or of the nights of one name, oldest first: [{"id", "run", "hook",
 * "payload"}...]. */
json_t *nights_notices(Db *db, const char *hook, const char *name);
void nights_drop_notice(Db *db, int64_t id);

#endif
