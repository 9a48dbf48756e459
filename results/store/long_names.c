#include "results/store/long_names.h"

#include "common/data/entry_name.h"
#include "results/judge/change.h"
#include "results/store/store.h"

#define IS_LONG "max(length(CAST(\"case\" AS BLOB)), length(CAST(coalesce(entry, '') AS BLOB))) > ?"

/* Shortens the names of a result or a change, and gives the id that its change `id` then has. */
static const char *rename_change(Arena *arena, json_t *row, const char *id)
{
    Result result = result_from_json(row);
    Metric metric = 0;

    while (metric < METRIC_COUNT && !text_equal(change_id(&result, metric).hex, id))
        metric++;
    id = arena_strdup(arena, id);
    entry_shorten_names(row);
    result = result_from_json(row);
    return metric < METRIC_COUNT ? arena_strdup(arena, change_id(&result, metric).hex) : id;
}

static void shorten_change(Db *db, Arena *arena, json_t *row)
{
    json_t *record = json_object_get(row, "record");
    const char *id = rename_change(arena, record, json_get_string(record, "id"));

    json_set_text(record, "id", id);
    db_write(db, "UPDATE change SET id = ?, record = ? WHERE rowid = ?", "sji", id, record, json_get_int(row, "place"));
}

static void shorten_acceptance(Db *db, Arena *arena, json_t *row)
{
    db_write(db, "UPDATE acceptance SET change = ? WHERE rowid = ?", "si",
             rename_change(arena, row, json_get_string(row, "change")), json_get_int(row, "place"));
}

static void shorten_task(Db *db, Arena *arena, json_t *row)
{
    (void)arena;
    entry_shorten_names(row);
    db_write(db, "UPDATE task SET \"case\" = ?, entry = ?, series_stem = ? WHERE rowid = ?", "sssi",
             json_get_text(row, "case"), json_get_text(row, "entry"), store_series_stem(row).hex,
             json_get_int(row, "place"));
}

static void shorten_result(Db *db, Arena *arena, json_t *row)
{
    entry_shorten_names(row);

    const char *name = json_get_text(row, "case"), *old = json_get_text(row, "series");
    const char *series = old ? arena_strdup(arena, store_series_id(store_series_stem(row).hex, row).hex) : NULL;
    db_write(db, "UPDATE result SET \"case\" = ?, entry = ?, series = ? WHERE id = ?", "sssi", name,
             json_get_text(row, "entry"), series, json_get_int(row, "place"));
    db_write(db, "UPDATE track SET \"case\" = ? WHERE variant = ? AND arch = ?", "sss", name,
             json_get_text(row, "variant"), json_get_text(row, "arch"));
    /* Two spellings of one entry now share a series, which keeps the first one's extent. */
    db_write(db, "UPDATE OR IGNORE series_extent SET series = ?, \"case\" = ? WHERE series = ?", "sss", series, name,
             old);
    db_write(db, "DELETE FROM series_extent WHERE series = ? AND series <> ?", "ss", old, series);
}

/* `sql` takes a length and a place, and gives the next rows from there, each with its own place. */
static void shorten_all(Db *db, const char *sql, void (*shorten)(Db *db, Arena *arena, json_t *row))
{
    for (int64_t place = 0, found = 1; found;) {
        Arena *arena = arena_new();
        json_t *rows = db_rows(db, sql, "ii", (int64_t)LONGEST_PLAIN_ENTRY, place);

        JSON_FOR_EACH (row, rows) {
            place = json_get_int(row, "place");
            shorten(db, arena, row);
        }
        found = (int64_t)json_array_size(rows);
        json_decref(rows);
        arena_free(arena);
    }
}

#define NEXT_ROWS "WHERE " IS_LONG " AND place > ? ORDER BY place LIMIT 500"

void long_names_shorten(Db *db)
{
    shorten_all(db,
                "SELECT rowid AS place, record, json_extract(record, '$.case') AS \"case\", "
                "json_extract(record, '$.entry') AS entry FROM change " NEXT_ROWS,
                shorten_change);
    shorten_all(db,
                "SELECT acceptance.rowid AS place, change, result.* FROM acceptance JOIN result ON result.id = "
                "acceptance.result " NEXT_ROWS,
                shorten_acceptance);
    shorten_all(db, "SELECT rowid AS place, * FROM task " NEXT_ROWS, shorten_task);
    shorten_all(db, "SELECT id AS place, * FROM result " NEXT_ROWS, shorten_result);
}
