#include "results/store/rows.h"

#include <math.h>
#include <string.h>

ColumnType column_type(const char *declared)
{
    return text_equal(declared, "JSON TEXT") ? COLUMN_JSON
           : text_equal(declared, "BOOLEAN") ? COLUMN_BOOLEAN
           : text_equal(declared, "INTEGER") ? COLUMN_INTEGER
           : text_equal(declared, "REAL")    ? COLUMN_REAL
                                             : COLUMN_TEXT;
}

ColumnType column_type_of_field(ResultField field)
{
    ResultType type = result_fields[field].type;

    return result_field_is_json(field)  ? COLUMN_JSON
           : type == RESULT_TYPE_FLAG   ? COLUMN_BOOLEAN
           : type == RESULT_TYPE_COUNT  ? COLUMN_INTEGER
           : type == RESULT_TYPE_AMOUNT ? COLUMN_REAL
                                        : COLUMN_TEXT;
}

Rows rows_start(sqlite3_stmt *statement, RowForm form, int skipped)
{
    return (Rows){statement, skipped, .values = form == ROWS_AS_VALUES ? json_array() : NULL};
}

/* Only after the first step, which may prepare the statement anew and so move its names. */
static void learn_columns(Rows *rows)
{
    for (int i = rows->skipped; i < sqlite3_column_count(rows->statement); i++) {
        const char *name = sqlite3_column_name(rows->statement, i);
        VEC_PUSH(NULL, rows->columns,
                 (RowColumn){i, column_type(sqlite3_column_decltype(rows->statement, i)), name, strlen(name)});
    }
}

static json_t *json_of(sqlite3_value *value, ColumnType declared)
{
    int stored = sqlite3_value_type(value);

    if (stored == SQLITE_INTEGER)
        return declared == COLUMN_BOOLEAN ? json_boolean(sqlite3_value_int64(value))
                                          : json_integer(sqlite3_value_int64(value));
    if (stored == SQLITE_FLOAT)
        return json_figure(sqlite3_value_double(value));
    const char *text = (const char *)sqlite3_value_text(value);
    json_t *parsed = text && declared == COLUMN_JSON ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    return parsed ? parsed : json_text(text);
}

/* SQLite spells a real as JSON does, with 15 digits and a point. */
static void write_json(Text *out, sqlite3_value *value, ColumnType declared)
{
    int stored = sqlite3_value_type(value);

    if (stored == SQLITE_NULL || (stored == SQLITE_FLOAT && !isfinite(sqlite3_value_double(value))))
        text_add(out, "null");
    else if (stored == SQLITE_INTEGER && declared == COLUMN_BOOLEAN)
        text_add(out, sqlite3_value_int64(value) ? "true" : "false");
    else if (stored == SQLITE_INTEGER || stored == SQLITE_FLOAT ||
             (declared == COLUMN_JSON && strspn((const char *)sqlite3_value_text(value), "[{")))
        text_add(out, (const char *)sqlite3_value_text(value));
    else
        json_write_string(out, (const char *)sqlite3_value_text(value));
}

static void add_as_values(Rows *rows)
{
    json_t *row = json_object();

    VEC_FOR_EACH (column, rows->columns)
        json_object_set_new_nocheck(row, column->name,
                                    json_of(sqlite3_column_value(rows->statement, column->index), column->type));
    json_array_append_new(rows->values, row);
}

static void add_as_text(Rows *rows)
{
    text_add(&rows->text, rows->text.length ? ",{" : "[{");
    VEC_FOR_EACH (column, rows->columns) {
        text_add(&rows->text, column == rows->columns.items ? "\"" : ",\"");
        text_add_bytes(&rows->text, column->name, column->name_length);
        text_add(&rows->text, "\":");
        write_json(&rows->text, sqlite3_column_value(rows->statement, column->index), column->type);
    }
    text_add(&rows->text, "}");
}

void rows_add(Rows *rows)
{
    if (!rows->columns.count)
        learn_columns(rows);
    (rows->values ? add_as_values : add_as_text)(rows);
}

json_t *rows_finish(Rows *rows)
{
    VEC_FREE(rows->columns);
    if (rows->values)
        return rows->values;
    text_add(&rows->text, rows->text.length ? "]" : "[]");
    return json_verbatim(rows->text);
}

enum { PLACE_ID = RESULT_FIELD_COUNT, PLACE_RUN, PLACE_POSITION, NOWHERE };

static int destination_of(const char *column)
{
    ResultField field;

    if (result_field_find(column, &field))
        return (int)field;
    return text_equal(column, "id")         ? PLACE_ID
           : text_equal(column, "run")      ? PLACE_RUN
           : text_equal(column, "position") ? PLACE_POSITION
                                            : NOWHERE;
}

static void read_field(Arena *arena, Result *result, int destination, sqlite3_value *value)
{
    int stored = sqlite3_value_type(value);

    if (stored == SQLITE_NULL || destination == NOWHERE)
        return;
    if (destination >= PLACE_ID)
        *(destination == PLACE_ID    ? &result->id
          : destination == PLACE_RUN ? &result->run
                                     : &result->position) = sqlite3_value_int64(value);
    else if (stored == SQLITE_TEXT)
        result_set_text(result, (ResultField)destination, arena_strdup(arena, (const char *)sqlite3_value_text(value)));
    else
        result_set_number(result, (ResultField)destination, sqlite3_value_double(value));
}

void result_rows_add(ResultRows *rows)
{
    int count = sqlite3_column_count(rows->statement);
    Result result = result_unknown();

    if (!rows->fields) {
        rows->fields = ARENA_ARRAY(rows->arena, int, (size_t)count);
        for (int i = 0; i < count; i++)
            rows->fields[i] = destination_of(sqlite3_column_name(rows->statement, i));
    }
    for (int i = 0; i < count; i++)
        read_field(rows->arena, &result, rows->fields[i], sqlite3_column_value(rows->statement, i));
    VEC_PUSH(NULL, rows->results, result);
}

/* The list grew on the heap, where growing leaves no old copies behind. */
Results result_rows_finish(ResultRows *rows)
{
    size_t count = rows->results.count;
    Results results = {count ? arena_copy(rows->arena, rows->results.items, count * sizeof(Result)) : NULL, count,
                       count};

    VEC_FREE(rows->results);
    return results;
}
