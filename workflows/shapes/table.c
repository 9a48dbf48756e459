#include "workflows/shapes/table.h"

#include "common/base/file.h"
#include "common/base/path.h"

#include <inttypes.h>
#include <unistd.h>

#define HEADER_FILE "shapes.h"
#define LISTING_FILE "shapes.json"

static json_t *row_of(const json_t *search)
{
    static const char *const kept[] = {"params", "rival", "flags", "backend", "passes", "time_us", "time_from"};
    json_t *row =
        json_pack("{sOsO}", "shape", json_object_get(search, "shape"), "folder", json_object_get(search, "folder"));

    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(row, kept[i], json_object_get(json_object_get(search, "best"), kept[i]));
    return row;
}

/* Each param that some winner has, and whether it is a whole number in all that have it. */
static json_t *find_columns(const json_t *rows)
{
    json_t *columns = json_object(), *value;
    const char *name;

    JSON_FOR_EACH (row, rows)
        json_object_foreach (json_object_get(row, "params"), name, value)
            json_set_bool(columns, name,
                          !json_is_false(json_object_get(columns, name)) &&
                              (json_is_integer(value) || json_is_boolean(value)));
    return columns;
}

static void add_c_string(Text *text, const json_t *value)
{
    Text plain = {0};

    if (!value || json_is_null(value)) {
        text_add(text, "NULL");
        return;
    }
    json_write_plain(&plain, value);
    json_write_string(text, text_string(&plain));
    text_free(&plain);
}

static void add_c_row(Text *text, const json_t *row, json_t *columns)
{
    const char *name;
    json_t *value;

    text_add(text, "    {");
    json_object_foreach (json_object_get(row, "shape"), name, value)
        text_printf(text, "%" PRId64 ", ", (int64_t)json_integer_value(value));
    json_object_foreach (columns, name, value) {
        const json_t *param = json_object_get(json_object_get(row, "params"), name);
        if (json_is_true(value))
            text_printf(text, "%" PRId64, (int64_t)json_integer_value(param) + json_is_true(param));
        else
            add_c_string(text, param);
        text_add(text, ", ");
    }
    add_c_string(text, json_object_get(row, "rival"));
    text_add(text, ", ");
    add_c_string(text, json_object_get(row, "folder"));
    text_add(text, "},\n");
}

/* The members have prefixes, since a param is often a macro too. */
static void add_header(Arena *arena, Text *text, const json_t *rows)
{
    json_t *columns = find_columns(rows), *value;
    Strings parameters = {0}, tests = {0};
    const char *name;

    text_add(text, "/* Written by kfarm tune: the winner for each shape. */\n#ifndef KFARM_SHAPES_H\n"
                   "#define KFARM_SHAPES_H\n\n#include <stddef.h>\n\ntypedef struct {\n");
    json_object_foreach (json_object_get(json_array_get(rows, 0), "shape"), name, value) {
        text_printf(text, "    long long size_%s;\n", name);
        VEC_PUSH(arena, parameters, arena_printf(arena, "long long size_%s", name));
        VEC_PUSH(arena, tests, arena_printf(arena, "kfarm_shape_winners[i].size_%s == size_%s", name, name));
    }
    json_object_foreach (columns, name, value)
        text_printf(text, "    %sparam_%s;\n", json_is_true(value) ? "long long " : "const char *", name);
    text_add(text, "    const char *rival, *folder; /* the folder has the winner's code; each may be NULL */\n"
                   "} KfarmShapeWinner;\n\nstatic const KfarmShapeWinner kfarm_shape_winners[] = {\n");
    JSON_FOR_EACH (row, rows)
        add_c_row(text, row, columns);
    text_printf(text,
                "};\n\n/* NULL for a shape that was not tuned. */\n"
                "static inline const KfarmShapeWinner *kfarm_winner_for(%s)\n{\n"
                "    for (size_t i = 0; i < %zu; i++)\n        if (%s)\n            return &kfarm_shape_winners[i];\n"
                "    return NULL;\n}\n\n#endif\n",
                strings_join(arena, parameters, ", "), json_array_size(rows), strings_join(arena, tests, " && "));
    json_decref(columns);
}

bool shape_table_write(Arena *arena, const json_t *searches, const char *folder, Error *err)
{
    json_t *rows = json_array();
    Text header = {0}, listing = {0};

    JSON_FOR_EACH (search, searches)
        json_array_append_new(rows, row_of(search));
    add_header(arena, &header, rows);
    json_write_plain(&listing, rows);
    text_add(&listing, "\n");
    bool ok = file_write(path_join(arena, folder, HEADER_FILE), header.data, header.length, FILE_PLAIN, err) &&
              file_write(path_join(arena, folder, LISTING_FILE), listing.data, listing.length, FILE_PLAIN, err);
    text_free(&header);
    text_free(&listing);
    json_decref(rows);
    return ok;
}

void shape_table_remove(Arena *arena, const char *folder)
{
    unlink(path_join(arena, folder, HEADER_FILE));
    unlink(path_join(arena, folder, LISTING_FILE));
}
