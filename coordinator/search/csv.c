#include "coordinator/search/csv.h"

#include "common/text.h"

#include <string.h>

static bool is_blank(const Csv *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->separator != '\t');
}

static const char *read_cell(Csv *csv)
{
    Text cell = {0};

    while (is_blank(csv, *csv->at))
        csv->at++;
    bool quoted = *csv->at == '"';
    for (csv->at += quoted; !strchr("\r\n", *csv->at) && (quoted || *csv->at != csv->separator); csv->at++) {
        if (quoted && *csv->at == '"' && csv->at[1] != '"')
            quoted = false;
        else
            text_add_bytes(&cell, csv->at += quoted && *csv->at == '"', 1);
    }
    while (cell.length && is_blank(csv, cell.data[cell.length - 1]))
        cell.data[--cell.length] = '\0';
    return text_finish(&cell, csv->arena);
}

bool csv_read_row(Csv *csv, Strings *cells)
{
    bool has_text = false;

    while (*csv->at && !has_text) {
        cells->count = 0;
        csv->line++;
        do {
            VEC_PUSH(csv->arena, *cells, read_cell(csv));
            has_text |= *cells->items[cells->count - 1] != '\0';
        } while (*csv->at == csv->separator && csv->at++);
        csv->at += *csv->at == '\r';
        csv->at += *csv->at == '\n';
    }
    return has_text;
}
