/* What the files behind db.h share. */
#ifndef RESULTS_STORE_DB_STATE_H
#define RESULTS_STORE_DB_STATE_H

#include "results/store/db.h"
#include "results/store/rows.h"

#include <sqlite3.h>

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} Prepared;

typedef struct {
    const char *name;
    ColumnType type;
} Column;

/* A statement whose first parameters are these columns. */
typedef struct {
    const char *sql;
    VEC(Column) columns;
} Insert;

struct Db {
    Arena *arena;
    const char *path;
    const char *real_path, *log_path; /* as SQLite has them, with no link */
    sqlite3 *sqlite;
    int lock;
    double patience_seconds, waiting_since, mentioned_wait;
    bool writing, failed;
    bool was_locked_out; /* the last wait for a lock was in vain */
    bool stays_as_it_is; /* it is not to be migrated */
    Error failure;
    bool frozen; /* it is read with no lock and no side file, and a write fails with `refusal` */
    Error refusal;
    Hash frozen_stamp;
    VEC(Prepared) prepared;
    Insert task, result, whole_result, amendment;
};

/* These keep the first failure. */
void db_fail(Db *db, const Error *failure);
bool db_check(Db *db, int code);
bool db_execute(Db *db, const char *sql);

bool db_refuse_readonly(const Db *db, Error *err);
bool db_refuse_locked(const Db *db, Error *err);

/* From the tables' columns, so that a migration alone adds a field. */
void db_learn_inserts(Db *db);

bool db_open_lock(Db *db, Error *err);
void db_take_write_lock(Db *db);
void db_release_write_lock(Db *db);
int db_keep_waiting(void *context, int tries);

/* As db_open_for_reading, with no migration. */
Db *db_open_as_it_is(const char *path, Error *err);

/* Connects with no lock and no side file. Failures stick, as a statement's do. */
void db_connect_frozen(Db *db);

/* Goes on with a private copy of what is connected, which may be written. */
void db_switch_to_copy(Db *db);
bool db_frozen_has_changed(Db *db);

/* False if somebody has written to the file since it was frozen. It is then opened anew. */
bool db_check_frozen(Db *db, Error *err);

void db_finalize_statements(Db *db);

#endif
