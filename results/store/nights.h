/* The nights that `kfarm nightly` has judged. Errors show at db_commit. */
#ifndef RESULTS_STORE_NIGHTS_H
#define RESULTS_STORE_NIGHTS_H

#include "results/store/db.h"

/* Joins a config's name and a branch into the name of that branch's line. */
#define NIGHTS_ON_BRANCH " on branch "

/* In SQL: a night's line has a standing record. */
#define NIGHTS_IS_ROLLING "(line = name OR instr(line, name || '" NIGHTS_ON_BRANCH "') = 1)"

/* A night comes in pieces, each of which may be repeated: {"first": the number of its first change, "changes",
 * "standings": rows of the standing record}. The last piece is {"line", "report", "notices": [{"hook",
 * "payload"}...]}; after it the night stays as it is. */
void nights_add(Db *db, int64_t run, const json_t *piece);

/* The report of results/judge/compare.h, with its stored verdict. NULL if the run is no night. */
json_t *nights_report(Db *db, int64_t run);

/* Has the judge reach the night's verdict again, after an acceptance. */
void nights_renew(Db *db, int64_t run);

/* The run of the newest night of that line; 0 if none. */
int64_t nights_last(Db *db, const char *line);

/* The branch of its newest night that had one, or NULL. */
json_t *nights_branch(Db *db, const char *line);

/* {"run", "commit"} of the run to judge the run `covering` against, or NULL. Of the runs of these commits, the nearest
 * commit first, it is the first that has most of its cases and toolchains: a complete night of this line, or any run
 * that has all its variants. A run of a changed tree is not the run of its commit. */
json_t *nights_of_commit(Db *db, const char *line, const json_t *commits, int64_t covering);

/* Replaces those fields of a result that a second look may change. Only until its night is judged. */
void nights_amend(Db *db, int64_t run, json_t *result);

/* The undelivered notices of one hook, or of the nights of one name, oldest first: [{"id", "run", "hook",
 * "payload", "refusals"}...]. */
json_t *nights_notices(Db *db, const char *hook, const char *name);
void nights_count_refusal(Db *db, int64_t id);
void nights_drop_notice(Db *db, int64_t id);

#endif
