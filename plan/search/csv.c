#include "plan/search/csv.h"

#include "common/base/text.h"

#include <string.h>

static bool is_blank(const Csv *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->separator != '\t');
}

/* A quote that is never closed, as in a title, ends with its line. */
static bool is_closed(const Csv *csv, const char *open)
{
    const char *close = strchr(open + 1, '"');

    while (close && close[1] == '"')
        close = strchr(close + 2, '"');
    return close && (close[1] == csv->separator || strchr("\r\n", close[1]));
}

static const char *read_cell(Csv *csv)
{
    Text cell = {0};

    while (is_blank(csv, *csv->at))
        csv->at++;
    bool quoted = *csv->at == '"';
    const char *ends = quoted && is_closed(csv, csv->at) ? "" : "\r\n";
    for (csv->at += quoted; !strchr(quoted ? ends : "\r\n", *csv->at) && (quoted || *csv->at != csv->separator);
         csv->at++) {
        csv->line += *csv->at == '\n';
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
