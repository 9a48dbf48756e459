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
    sqlite3 *sqlite;
    int lock; /* byte 0 is the write lock, and byte N the claim on run N */
    bool writing, failed;
    Error failure;
    VEC(Prepared) prepared;
    Insert task, result, whole_result, amendment;
};

/* Keeps the first failure among SQLite's codes. */
bool db_check(Db *db, int code);
bool db_execute(Db *db, const char *sql);
void db_take_write_lock(Db *db);

/* From the tables' columns, so that a migration alone adds a field. */
void db_learn_inserts(Db *db);

/* With no migration. */
Db *db_open_as_it_is(const char *path, bool create, Error *err);

#endif
