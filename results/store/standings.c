#include "results/store/standings.h"

#define PAGE "SELECT result, held, open FROM standing WHERE line = ?1 AND result > ?2 ORDER BY result LIMIT 1000"

json_t *standings_page(Db *db, const char *line, int64_t after)
{
    db_begin_reading(db);
    json_t *page =
        json_pack("{soso}", "rows", db_rows(db, PAGE, "si", line, after), "results",
                  db_rows(db,
                          "WITH page AS (" PAGE ") SELECT * FROM result WHERE id IN (SELECT result FROM page "
                          "UNION SELECT value FROM page, json_each(held) "
                          "UNION SELECT json_extract(value, '$.result') FROM page, json_each(open))",
                          "si", line, after));
    db_end_reading(db);
    return page;
}

void standings_draft(Db *db, int64_t run, const json_t *rows)
{
    JSON_FOR_EACH (row, rows)
        if (json_is_object(json_object_get(row, "held")) && json_is_object(json_object_get(row, "open")))
            db_write(db, "INSERT OR REPLACE INTO standing_draft VALUES (?, ?, ?, ?, ?)", "iiijj", run,
                     json_get_int(row, "result"), json_get_int(row, "replaces"), json_object_get(row, "held"),
                     json_object_get(row, "open"));
}

void standings_enter(Db *db, int64_t run, const char *line)
{
    db_write(db,
             "DELETE FROM standing WHERE line = ? AND result IN (SELECT replaces FROM standing_draft WHERE run = ?)",
             "si", line, run);
    db_write(
        db,
        "INSERT OR REPLACE INTO standing SELECT ?, id, json_array(suite, \"case\", variant, arch, toolchain), held, "
        "open FROM standing_draft AS draft JOIN result ON result.id = draft.result WHERE draft.run = ?",
        "si", line, run);
    db_write(db, "DELETE FROM standing_draft WHERE run = ?", "i", run);
}
