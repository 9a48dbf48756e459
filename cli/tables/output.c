#include "cli/tables/output.h"

#include "common/base/file.h"
#include "common/base/printable.h"
#include "results/formats/export.h"

#include <unistd.h>

void output_safely(FILE *stream, const char *text)
{
    Text safe = {0};

    for (; *text; text++)
        if (*text != '\r')
            text_add_bytes(&safe, text, 1);
    if (safe.length)
        printable_replace(safe.data, "\n\t", '?');
    fputs(text_string(&safe), stream);
    text_free(&safe);
}

void output_json(const json_t *object)
{
    Text text = {0};

    export_json(object, &text);
    fputs(text.data, stdout);
    text_free(&text);
}

bool output_document(const char *path, const Text *text, Error *err)
{
    if (!path)
        fwrite(text_string(text), 1, text->length, stdout);
    return !path || file_write(path, text_string(text), text->length, FILE_PLAIN, err);
}

bool output_is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

void table_add_coloured(Table *table, const char *text, Colour colour)
{
    char *copy = arena_strdup(table->arena, text);

    printable_replace(copy, "", '?');
    VEC_PUSH(table->arena, table->cells, (Cell){copy, colour});
}

void table_add(Table *table, const char *text)
{
    table_add_coloured(table, text, COLOUR_NONE);
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void print_row(const Table *table, const Cell *cells, const int *widths, bool coloured)
{
    static const char *const codes[] = {
        [COLOUR_GOOD] = "\033[32m", [COLOUR_BAD] = "\033[31m", [COLOUR_DOUBT] = "\033[33m"};
    int gap = 0;

    for (size_t i = 0; table->headings[i]; i++) {
        int spare = widths[i] - width_of(cells[i].text);
        bool right = table->headings[i][0] == '>', paint = coloured && cells[i].colour;
        if (!widths[i])
            continue;
        gap += right ? spare : 0;
        if (*cells[i].text) {
            printf("%*s%s%s%s", gap, "", paint ? codes[cells[i].colour] : "", cells[i].text, paint ? "\033[0m" : "");
            gap = 0;
        }
        gap += (right ? 0 : spare) + 2;
    }
    putchar('\n');
}

void table_print(const Table *table)
{
    const char *no_colour = getenv("NO_COLOR");
    size_t columns = 0;

    while (table->headings[columns])
        columns++;
    int *widths = ARENA_ARRAY(table->arena, int, columns);
    Cell *headings = ARENA_ARRAY(table->arena, Cell, columns);
    for (size_t i = 0; i < columns; i++) {
        headings[i].text = table->headings[i] + (table->headings[i][0] == '>');
        for (size_t at = i; at < table->cells.count; at += columns)
            widths[i] = MAX(widths[i], width_of(table->cells.items[at].text));
        widths[i] = widths[i] ? MAX(widths[i], width_of(headings[i].text)) : 0;
    }
    if (table->cells.count)
        print_row(table, headings, widths, false);
    for (size_t at = 0; at < table->cells.count; at += MAX(columns, 1))
        print_row(table, table->cells.items + at, widths, output_is_terminal(stdout) && !(no_colour && *no_colour));
}
