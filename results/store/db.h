/* The SQLite file. The first write opens a transaction, which db_commit ends. An error sticks: every later
 * statement does nothing and gives no rows, and db_commit rolls back and reports it.
 *
 * Each write and checkpoint holds a lock on FILE.lock, since SQLite releases up to 3.51.2 are reported to corrupt
 * a WAL database when two connections write or checkpoint at once. */
#ifndef RESULTS_STORE_DB_H
#define RESULTS_STORE_DB_H

#include "common/base/error.h"
#include "common/data/result.h"

typedef struct Db Db;

/* ":memory:" is a database that nothing else sees. One of a newer format is refused untouched. */
Db *db_open(const char *path, bool create, Error *err);

/* As db_open, but a file that cannot be written or migrated, as on a full disk, opens too. Writes then fail. */
Db *db_open_for_reading(const char *path, bool create, Error *err);
void db_close(Db *db);

/* Whether this host's SQLite is new enough. */
bool db_check_library(Error *err);

/* How long a write waits for another process's lock before it fails. */
void db_set_patience(Db *db, double seconds);

/* False if another process keeps writers out for all of `seconds`. It changes nothing, and the error does not stick. */
bool db_await_unlocked(Db *db, double seconds, Error *err);

/* Copies the last commit to a new file, for its owner alone, which appears whole or not at all. Writers go on, and
 * nothing is migrated. */
bool db_backup(const char *path, const char *copy, Error *err);

/* Gives free pages back to the file system. Writers wait meanwhile. */
bool db_shrink(Db *db, Error *err);

/* Opens the transaction now, so that what is read next still holds at the commit. */
void db_begin(Db *db);
bool db_is_writing(const Db *db);
bool db_commit(Db *db, Error *err);

/* The queries between these see one snapshot, and take SQLite's read lock once. None may write. */
void db_begin_reading(Db *db);
void db_end_reading(Db *db);

/* Marks a run as served by this process, until db_close or its death. False if another process serves it. */
bool db_claim_run(Db *db, int64_t run);

/* `sql` must be a constant, since it is prepared once. `types` has a letter for each parameter:
 * i int64_t, d double, s string or NULL, j json_t *, b const Text *. */
json_t *db_rows(Db *db, const char *sql, const char *types, ...);
json_t *db_row(Db *db, const char *sql, const char *types, ...);    /* NULL if there is none */
int64_t db_number(Db *db, const char *sql, const char *types, ...); /* 0 if there is none */

/* Typed rows, in the arena. A field that no column is named for is unknown. */
Results db_results(Db *db, Arena *arena, const char *sql, const char *types, ...);

/* For rows that are only passed on, text is several times quicker: see json_verbatim. */
typedef enum { ROWS_AS_VALUES, ROWS_AS_TEXT } RowForm;

/* As db_rows, without the first `skipped` columns. */
json_t *db_list(Db *db, RowForm form, int skipped, const char *sql, const char *types, ...);

/* Gives the id of the row that it inserted. */
int64_t db_write(Db *db, const char *sql, const char *types, ...);
void db_write_script(Db *db, const char *sql);

/* Each inserts the fields of `row` that its table has a column of that type for. A result takes the columns that it
 * shares with its task from there. */
void db_insert_task(Db *db, const json_t *row);
void db_insert_result(Db *db, int64_t job, int64_t position, const json_t *row);
void db_insert_whole_result(Db *db, const json_t *row); /* one that never was a task */

/* Replaces every resource and outcome of a stored result with those of `row`. */
void db_amend_result(Db *db, int64_t run, int64_t position, const json_t *row);

#endif
