/* Writing for people and for scripts. Text from suites and compilers never steers the terminal. */
#ifndef CLI_TABLES_OUTPUT_H
#define CLI_TABLES_OUTPUT_H

#include "common/base/error.h"
#include "common/base/json.h"

#include <stdio.h>

/* Control characters other than line ends and tabs become '?'. */
void output_safely(FILE *stream, const char *text);

/* The one object that --json promises. */
void output_json(const json_t *object);

/* To the file, or with a NULL path to standard output. */
bool output_document(const char *path, const Text *text, Error *err);

bool output_is_terminal(FILE *stream);

typedef enum { COLOUR_NONE, COLOUR_GOOD, COLOUR_BAD, COLOUR_DOUBT } Colour;

typedef struct {
    const char *text;
    Colour colour;
} Cell;

/* A heading that starts with '>' is that of a column set flush right. A column with no text in it is left out. */
typedef struct {
    Arena *arena;
    const char *const *headings; /* ends with NULL */
    VEC(Cell) cells;             /* row after row */
} Table;

void table_add(Table *table, const char *text);
void table_add_coloured(Table *table, const char *text, Colour colour);
void table_print(const Table *table);

#endif
