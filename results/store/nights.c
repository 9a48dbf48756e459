#include "results/store/nights.h"

#include "common/base/clock.h"
#include "results/judge/compare.h"
#include "results/store/store.h"

/* How far back a change of `kfarm compare`, which is stored nowhere, is looked for. */
enum { ACCEPTABLE_RUNS = 10 };

static void close_night(Db *db, int64_t run, const json_t *piece)
{
    const char *line = json_get_string(piece, "line");
    const json_t *report = json_object_get(piece, "report");

    db_write(db, "INSERT INTO night VALUES (?, ?, ?, ?, ?)", "issij", run, json_get_string(report, "name"), line,
             (int64_t)json_get_bool(report, "complete"), report);
    db_write(db, "DELETE FROM standard WHERE run IN (SELECT run FROM night WHERE line = ? AND run < ?)", "si", line,
             nights_last(db, line));
    JSON_FOR_EACH (notice, json_object_get(piece, "notices"))
        db_write(db, "INSERT INTO notice (run, hook, payload) VALUES (?, ?, ?)", "isj", run,
                 json_get_string(notice, "hook"), json_object_get(notice, "payload"));
}

static bool is_judged(Db *db, int64_t run)
{
    return db_number(db, "SELECT 1 FROM night WHERE run = ?", "i", run);
}

void nights_add(Db *db, int64_t run, const json_t *piece)
{
    if (is_judged(db, run))
        return;
    JSON_FOR_EACH (change, json_object_get(piece, "changes"))
        db_write(db, "INSERT OR IGNORE INTO change VALUES (?, ?, ?, ?, ?, ?)", "iisssj", run,
                 json_get_int(piece, "first") + (int64_t)change_index, json_get_string(change, "id"),
                 json_get_string(change, "verdict"), json_get_text(change, "accepted"), change);
    db_write(db,
             "INSERT OR IGNORE INTO standard SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'), "
             "json_extract(value, '$[2]') FROM json_each(?) WHERE type = 'array'",
             "ij", run, json_object_get(piece, "standards"));
    if (json_is_object(json_object_get(piece, "report")))
        close_night(db, run, piece);
}

json_t *nights_report(Db *db, int64_t run)
{
    json_t *night =
        db_row(db, "SELECT nights.name, verdict, report FROM nights JOIN night USING (run) WHERE run = ?", "i", run);

    if (!night)
        return NULL;
    json_t *report = json_incref(json_object_get(night, "report")), *changes = json_array();
    json_t *rows = db_rows(db, "SELECT accepted, record FROM change WHERE run = ? ORDER BY number", "i", run);
    JSON_FOR_EACH (row, rows) {
        json_object_set(json_object_get(row, "record"), "accepted", json_object_get(row, "accepted"));
        json_array_append(changes, json_object_get(row, "record"));
    }
    json_object_del(night, "report");
    json_object_update(report, night);
    json_object_set_new(report, "changes", changes);
    json_decref(rows);
    json_decref(night);
    return report;
}

int64_t nights_last(Db *db, const char *line)
{
    return db_number(db, "SELECT max(run) FROM night WHERE line = ?", "s", line);
}

json_t *nights_of_commit(Db *db, const char *line, const json_t *commits)
{
    return db_row(
        db,
        "SELECT run.id AS run, \"commit\" FROM json_each(?2) AS wanted JOIN run ON \"commit\" = wanted.value "
        "LEFT JOIN night ON night.run = run.id WHERE kind = 'run' AND state = 'finished' AND coalesce(name, ?1) = ?1 "
        "ORDER BY wanted.key, name IS NULL, not_run > 0, run.id DESC LIMIT 1",
        "sj", line, commits);
}

json_t *nights_standards(Db *db, int64_t run)
{
    return json_pack(
        "{soso}", "standards", db_rows(db, "SELECT position, metric, result FROM standard WHERE run = ?", "i", run),
        "results",
        db_rows(db, "SELECT * FROM result WHERE id IN (SELECT result FROM standard WHERE run = ?)", "i", run));
}

#define IDENTITY "result.id, result.run, suite, \"case\", variant, arch, toolchain"

static json_t *find_in_nights(Db *db, const char *change)
{
    return db_row(db,
                  "SELECT " IDENTITY ", json_extract(record, '$.metric') AS metric FROM change JOIN result ON "
                  "result.run = json_extract(record, '$.new_result.run') AND position = json_extract(record, "
                  "'$.new_result.position') WHERE change.id = ? AND verdict = 'regression' ORDER BY change.run DESC",
                  "s", change);
}

static json_t *find_in_runs(Db *db, const char *change)
{
    json_t *found = NULL,
           *results = db_rows(db,
                              "SELECT " IDENTITY " FROM result WHERE status <> 'not-run' AND run IN (SELECT id FROM "
                              "run WHERE kind <> 'check' ORDER BY id DESC LIMIT ?) ORDER BY run DESC",
                              "i", (int64_t)ACCEPTABLE_RUNS);

    JSON_FOR_EACH (result, results) {
        for (Metric metric = 0; !found && metric < METRIC_COUNT; metric++)
            if (text_equal(compare_change_id(result, metric).hex, change))
                json_set_text(found = json_incref(result), "metric", metric_names[metric]);
    }
    json_decref(results);
    return found;
}

json_t *nights_find_change(Db *db, const char *change)
{
    json_t *found = find_in_nights(db, change);

    found = found ? found : find_in_runs(db, change);
    if (found)
        json_set_text(found, "change", change);
    return found;
}

void nights_accept(Db *db, const json_t *found, const char *note)
{
    const char *change = json_get_string(found, "change");

    db_write(db, "INSERT OR REPLACE INTO acceptance VALUES (?, ?, ?, ?)", "siss", change, json_get_int(found, "id"),
             note, clock_timestamp().text);
    db_write(db, "UPDATE change SET accepted = ? WHERE id = ? AND run >= ? AND verdict = 'regression'", "ssi", note,
             change, json_get_int(found, "run"));
}

json_t *nights_acceptances(Db *db, const json_t *changes)
{
    return db_rows(db,
                   "SELECT result.*, change, note FROM (SELECT change, max(result) AS id, note FROM acceptance WHERE "
                   "change IN (SELECT value FROM json_each(?)) GROUP BY change) JOIN result USING (id)",
                   "j", changes);
}

#define FROM_RESULT(column) column " = json_extract(?1, '$." column "')"

void nights_amend(Db *db, int64_t run, json_t *result)
{
    int64_t position = json_get_int(result, "position");
    json_t *stored = db_row(db, "SELECT * FROM result WHERE run = ? AND position = ?", "ii", run, position);

    if (!stored || is_judged(db, run)) {
        json_decref(stored);
        return;
    }
    json_set_text(result, "series", store_series_id(store_series_stem(stored).hex, result).hex);
    db_write(db, "UPDATE run SET failed = failed + ? WHERE id = ?", "ii",
             (int64_t)rules_failed(result) - rules_failed(stored), run);
    json_decref(stored);
    /* clang-format off */
    db_write(db, "UPDATE result SET "
             FROM_RESULT("status") ", " FROM_RESULT("checked_against") ", " FROM_RESULT("message") ", "
             FROM_RESULT("remarks") ", " FROM_RESULT("registers") ", " FROM_RESULT("spill_stores") ", "
             FROM_RESULT("spill_loads") ", " FROM_RESULT("stack_bytes") ", " FROM_RESULT("shared_bytes") ", "
             FROM_RESULT("resources_from") ", " FROM_RESULT("occupancy") ", " FROM_RESULT("code_bytes") ", "
             FROM_RESULT("compile_ms") ", " FROM_RESULT("time_us") ", " FROM_RESULT("time_from") ", "
             FROM_RESULT("samples_us") ", " FROM_RESULT("disturbed") ", " FROM_RESULT("device") ", "
             FROM_RESULT("device_uuid") ", " FROM_RESULT("driver") ", " FROM_RESULT("agent") ", "
             FROM_RESULT("host") ", " FROM_RESULT("symbol") ", " FROM_RESULT("ptx_hash") ", "
             FROM_RESULT("cubin_hash") ", " FROM_RESULT("code_hash") ", " FROM_RESULT("digest") ", "
             FROM_RESULT("front_end") ", " FROM_RESULT("fault") ", " FROM_RESULT("baseline_time_us") ", "
             FROM_RESULT("series") " WHERE run = ?2 AND position = ?3",
             "jii", result, run, position);
    /* clang-format on */
}

json_t *nights_notices(Db *db, const char *hook, const char *name)
{
    return db_rows(
        db, "SELECT id, run, hook, payload FROM notice JOIN night USING (run) WHERE hook = ? OR name = ? ORDER BY id",
        "ss", hook, name);
}

void nights_drop_notice(Db *db, int64_t id)
{
    db_write(db, "DELETE FROM notice WHERE id = ?", "i", id);
}
