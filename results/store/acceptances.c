#include "results/store/acceptances.h"

#include "common/base/clock.h"
#include "results/judge/change.h"
#include "results/store/nights.h"

/* How far back a change of `kfarm compare`, which is stored nowhere, is looked for. */
enum { ACCEPTABLE_RUNS = 10 };

#define IDENTITY "result.id, result.run, suite, \"case\", variant, arch, toolchain"

/* A branch's night may show the same id. What is open in a standing record comes first. */
static json_t *find_in_nights(Db *db, const char *change)
{
    return db_row(db,
                  "SELECT " IDENTITY ", json_extract(record, '$.metric') AS metric, change.run AS night FROM change "
                  "JOIN result ON result.run = json_extract(record, '$.new_result.run') AND position = "
                  "json_extract(record, '$.new_result.position') WHERE change.id = ? AND verdict = 'regression' "
                  "ORDER BY accepted IS NULL AND change.run IN (SELECT max(run) FROM night WHERE " NIGHTS_IS_ROLLING
                  " GROUP BY "
                  "line) DESC, change.run DESC, result.id DESC",
                  "s", change);
}

/* Any result of the night will do: only its run counts. */
static json_t *find_gap(Db *db, const char *id)
{
    return db_row(
        db,
        "SELECT (SELECT min(id) FROM result WHERE run = night.run) AS id, run, json_extract(value, '$.reason') "
        "AS reason FROM night, json_each(report, '$.gaps') WHERE json_extract(value, '$.id') = ? "
        "ORDER BY run DESC LIMIT 1",
        "s", id);
}

static json_t *find_in_runs(Db *db, const char *change)
{
    json_t *found = NULL,
           *rows = db_rows(db,
                           "SELECT " IDENTITY " FROM result WHERE status <> 'not-run' AND run IN (SELECT id FROM "
                           "run WHERE kind <> 'check' ORDER BY id DESC LIMIT ?) ORDER BY run DESC",
                           "i", (int64_t)ACCEPTABLE_RUNS);

    JSON_FOR_EACH (row, rows) {
        Result result = result_from_json(row);
        for (Metric metric = 0; !found && metric < METRIC_COUNT; metric++)
            if (text_equal(change_id(&result, metric).hex, change))
                json_set_text(found = json_incref(row), "metric", metric_names[metric]);
    }
    json_decref(rows);
    return found;
}

json_t *acceptances_find(Db *db, const char *change)
{
    json_t *found = find_in_nights(db, change) ?: find_gap(db, change) ?: find_in_runs(db, change);

    if (found)
        json_set_text(found, "change", change);
    return found;
}

void acceptances_add(Db *db, const json_t *found, const char *note)
{
    JSON_FOR_EACH (item, found) {
        const char *change = json_get_string(item, "change");
        db_write(db, "INSERT OR REPLACE INTO acceptance VALUES (?, ?, ?, ?)", "siss", change, json_get_int(item, "id"),
                 note, clock_timestamp().text);
        db_write(db,
                 "UPDATE change SET accepted = ? WHERE id = ? AND verdict = 'regression' AND "
                 "(run = ? OR json_extract(record, '$.new_result.run') = ?)",
                 "ssii", note, change, json_get_int(item, "night"), json_get_int(item, "run"));
        if (json_get_text(item, "reason"))
            db_write(
                db,
                "UPDATE night SET report = json_set(report, (SELECT fullkey FROM json_each(report, '$.gaps') WHERE "
                "json_extract(value, '$.id') = ?) || '.accepted', ?) WHERE run = ?",
                "ssi", change, note, json_get_int(item, "run"));
    }
    json_t *nights =
        db_rows(db,
                "WITH found AS (SELECT json_extract(value, '$.change') AS id, json_extract(value, '$.run') "
                "AS run, json_extract(value, '$.reason') AS reason FROM json_each(?)) "
                "SELECT run FROM found WHERE reason IS NOT NULL UNION "
                "SELECT change.run FROM found JOIN change USING (id) WHERE change.run >= found.run",
                "j", found);
    JSON_FOR_EACH (night, nights)
        nights_renew(db, json_get_int(night, "run"));
    json_decref(nights);
}

json_t *acceptances_of(Db *db, const json_t *changes)
{
    return db_rows(db,
                   "SELECT result.*, change, note FROM (SELECT change, max(result) AS id, note FROM acceptance WHERE "
                   "change IN (SELECT value FROM json_each(?)) GROUP BY change) JOIN result USING (id)",
                   "j", changes);
}
