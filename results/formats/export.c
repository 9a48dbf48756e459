#include "results/formats/export.h"

#include "common/base/printable.h"

#include <string.h>

/* A result to a line, so that the output can be read, searched and compared. */
void export_json(const json_t *run, Text *out)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)run, key, value) {
        text_printf(out, "%s\"%s\": ", out->length ? ", " : "{", key);
        if (!json_is_array(value)) {
            (json_is_object(value) || json_is_real(value) ? json_write_plain : json_write)(out, value);
            continue;
        }
        text_add(out, "[");
        JSON_FOR_EACH (item, value) {
            text_add(out, item_index ? ",\n" : "\n");
            (json_is_object(item) ? json_write_plain : json_write)(out, item);
        }
        text_add(out, json_array_size(value) ? "\n]" : "]");
    }
    text_add(out, out->length ? "}\n" : "{}\n");
}

static void add_settings(Text *out, const json_t *settings, size_t start)
{
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)settings, name, value) {
        text_printf(out, "%s%s=", out->length > start ? " " : "", name);
        json_write_plain(out, value);
    }
}

void export_variant_name(const json_t *result, Text *out)
{
    size_t start = out->length;

    text_add(out, json_get_string(result, "rival"));
    add_settings(out, json_object_get(result, "params"), start);
    for (const char *const *key = (const char *const[]){"flags", "backend", NULL}; *key; key++)
        if (*json_get_string(result, *key))
            text_printf(out, "%s%s", out->length > start ? " " : "", json_get_string(result, *key));
    add_settings(out, json_object_get(result, "passes"), start);
}

/* Spells out, as JSON does, each character that a terminal or a spreadsheet would obey rather than show. */
static void escape_controls(Text *text)
{
    static const char allowed[] = "\t\r\n";
    Text escaped = {0};

    if (!printable_find_control(text_string(text), allowed))
        return;
    for (const char *at = text->data; *at;) {
        char character[5] = {*at++};
        for (size_t i = 1; i < sizeof character - 1 && (*at & 0xc0) == 0x80; i++)
            character[i] = *at++;
        unsigned control = printable_find_control(character, allowed);
        if (control)
            text_printf(&escaped, "\\u%04x", control);
        else
            text_add(&escaped, character);
    }
    text_free(text);
    *text = escaped;
}

/* A spreadsheet would run text that starts like a formula; a leading apostrophe keeps it text. */
static void add_cell(Text *out, const json_t *value)
{
    Text plain = {0};

    json_write_plain(&plain, value);
    escape_controls(&plain);
    const char *cell = text_string(&plain), *first = cell + strspn(cell, " ");
    bool quoted = strpbrk(cell, ",;\"\r\n\t") != NULL;
    text_add(out, quoted ? "\"" : "");
    text_add(out, json_is_string(value) && *first && strchr("=+-@\t\r\n", *first) ? "'" : "");
    for (const char *c = cell; *c; c++)
        text_add_bytes(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    text_add(out, quoted ? "\"" : "");
    text_free(&plain);
}

const char *export_rates(Arena *arena, const json_t *result)
{
    static const struct {
        const char *key, *unit;
        double factor;
        int digits;
    } figures[] = {
        {"gb_per_s", " GB/s", 1, 5}, {"tflop_per_s", " TFLOP/s", 1, 4}, {"share_of_peak", "% of peak", 100, 3}};
    const json_t *rates = json_object_get(result, "rates");
    bool is_measured = text_equal(json_get_text(result, "time_from"), "gpu") &&
                       !text_equal(json_get_text(rates, "bytes_from"), "simulator") &&
                       !text_equal(json_get_text(rates, "flops_from"), "simulator");
    Strings parts = {0};

    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (json_get_figure(rates, figures[i].key) > 0)
            VEC_PUSH(arena, parts,
                     arena_printf(arena, "%.*g%s", figures[i].digits,
                                  figures[i].factor * json_get_figure(rates, figures[i].key), figures[i].unit));
    return arena_printf(arena, "%s%s", strings_join(arena, parts, ", "),
                        parts.count && !is_measured ? " (estimate)" : "");
}

void export_csv(const json_t *run, Text *out)
{
    const json_t *results = json_object_get(run, "results");
    json_t *first = json_array_get(results, 0), *unused;
    const char *column;

    text_add(out, "run,label");
    json_object_foreach (first, column, unused)
        text_printf(out, ",%s", column);
    text_add(out, "\n");
    JSON_FOR_EACH (result, results) {
        add_cell(out, json_object_get(run, "run"));
        text_add(out, ",");
        add_cell(out, json_object_get(run, "label"));
        json_object_foreach (first, column, unused) {
            text_add(out, ",");
            add_cell(out, json_object_get(result, column));
        }
        text_add(out, "\n");
    }
}
