/* Splits CSV text into rows. Cells lose their quotes and the blanks around them, and empty rows are passed over. */
#ifndef PLAN_SEARCH_CSV_H
#define PLAN_SEARCH_CSV_H

#include "common/base/vec.h"

typedef struct {
    Arena *arena;
    const char *at;
    char separator;
    unsigned line; /* of the last row that was read */
} Csv;

/* Replaces `cells`. False at the end. */
bool csv_read_row(Csv *csv, Strings *cells);

#endif
