/* The format of the file, and the steps from one to the next. For the files behind db.h alone.
 * Migrations change tables and data. Views and triggers hold no data, so they are made anew after the last step. */
#ifndef RESULTS_STORE_SCHEMA_H
#define RESULTS_STORE_SCHEMA_H

#include "results/store/db.h"

enum { SCHEMA_FORMAT = 3 };

typedef struct {
    int64_t format; /* that it leads to */
    const char *sql;
} Migration;

/* In order. They end with a format of 0, and with NULL. */
extern const Migration schema_migrations[];
extern const char *const schema_views[];

/* 0 for an empty file. -1 if the database has failed, as it does for a file that this kfarm must not touch. */
int64_t schema_stored_format(Db *db);
bool schema_is_outdated(Db *db);

/* Brings an older file to SCHEMA_FORMAT, in a transaction that the caller commits. */
void schema_migrate(Db *db);

#endif
