/* Turns a statement's rows into JSON, by each column's declared type, or into results. For results/store/db.c alone. */
#ifndef RESULTS_STORE_ROWS_H
#define RESULTS_STORE_ROWS_H

#include "results/store/db.h"

#include <sqlite3.h>

typedef enum { COLUMN_INTEGER, COLUMN_REAL, COLUMN_TEXT, COLUMN_BOOLEAN, COLUMN_JSON } ColumnType;

ColumnType column_type(const char *declared);
ColumnType column_type_of_field(ResultField field);

typedef struct {
    int index;
    ColumnType type;
    const char *name;
    size_t name_length;
} RowColumn;

typedef struct {
    sqlite3_stmt *statement;
    int skipped;
    VEC(RowColumn) columns;
    json_t *values; /* NULL if they go to `text` */
    Text text;
} Rows;

Rows rows_start(sqlite3_stmt *statement, RowForm form, int skipped);

/* The row that the statement is at. */
void rows_add(Rows *rows);
json_t *rows_finish(Rows *rows);

/* Start with the first two members. */
typedef struct {
    sqlite3_stmt *statement;
    Arena *arena;
    int *fields; /* for each column, where it goes */
    Results results;
} ResultRows;

void result_rows_add(ResultRows *rows);
Results result_rows_finish(ResultRows *rows);

#endif
