#include "results/store/nights.h"

#include "results/judge/verdict.h"
#include "results/store/standings.h"
#include "results/store/store.h"

/* `report` is without its changes. */
static void write_verdict(Db *db, int64_t run, const json_t *report)
{
    VerdictKind verdict = verdict_read(report);

    db_write(db, "UPDATE night SET complete = ?, regressed = ?, report = ? WHERE run = ?", "iiji",
             (int64_t)(verdict != VERDICT_INCOMPLETE), (int64_t)(verdict == VERDICT_REGRESSED), report, run);
}

static void close_night(Db *db, int64_t run, const json_t *piece)
{
    const char *line = json_get_string(piece, "line");
    const json_t *report = json_object_get(piece, "report");

    db_write(db, "INSERT INTO night (run, name, line, complete, report) VALUES (?, ?, ?, 0, '{}')", "iss", run,
             json_get_string(report, "name"), line);
    write_verdict(db, run, report);
    standings_enter(db, run, line);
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
    standings_draft(db, run, json_object_get(piece, "standings"));
    if (json_is_object(json_object_get(piece, "report")))
        close_night(db, run, piece);
}

static void judge_again(Db *db, int64_t run, json_t *report)
{
    Arena *arena = arena_new();

    verdict_renew(db_results(db, arena,
                             "SELECT suite, \"case\", variant, arch, toolchain, status, expected, message, registers "
                             "FROM result WHERE run = ? ORDER BY position",
                             "i", run),
                  report);
    arena_free(arena);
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
    json_object_set_new(report, "changes", changes);
    /* Format 2 stored a verdict, which stands, but no counts. */
    if (!json_object_get(report, "counts"))
        judge_again(db, run, report);
    json_object_update(report, night);
    json_decref(rows);
    json_decref(night);
    return report;
}

void nights_renew(Db *db, int64_t run)
{
    json_t *report = nights_report(db, run);

    if (!report)
        return;
    judge_again(db, run, report);
    json_object_del(report, "changes");
    write_verdict(db, run, report);
    json_decref(report);
}

int64_t nights_last(Db *db, const char *line)
{
    return db_number(db, "SELECT max(run) FROM night WHERE line = ?", "s", line);
}

json_t *nights_branch(Db *db, const char *line)
{
    json_t *row =
        db_row(db,
               "SELECT branch FROM night JOIN run ON run.id = night.run WHERE line = ? AND branch IS NOT NULL "
               "ORDER BY run DESC LIMIT 1",
               "s", line);
    json_t *branch = json_incref(json_object_get(row, "branch"));

    json_decref(row);
    return branch;
}

#define TRIED_IN(run, key)                                                                                      \
    "(SELECT " key ", resources_from || coalesce(device, '') AS kind, count(DISTINCT toolchain) AS toolchains " \
    "FROM result WHERE run = " run " AND status NOT IN ('not-run', 'skipped') GROUP BY " key ", kind)"

/* How much of what run ?1 tried run ?2 tried too, with figures of the same kind if both have any. Toolchains are only
 * counted, since an upgrade renames one. */
#define COVERED(key)                                                                                      \
    "(SELECT coalesce(sum(shared), 0) FROM (SELECT max(min(own.toolchains, other.toolchains)) AS shared " \
    "FROM " TRIED_IN("?1", key) " AS own JOIN " TRIED_IN(                                                 \
        "?2", key) " AS other USING (" key ") "                                                           \
                   "WHERE coalesce(own.kind = other.kind, 1) GROUP BY " key ", own.kind))"

#define TARGET "suite, arch, backend"

static int64_t count_variants(Db *db, int64_t run, int64_t other)
{
    return db_number(db, "SELECT " COVERED(TARGET ", \"case\", variant"), "ii", run, other);
}

/* A branch may change the id of every variant, and the name of every case. */
static int64_t measure_cover(Db *db, int64_t run, int64_t other)
{
    return db_number(db, "SELECT " COVERED(TARGET) " + " COVERED(TARGET ", \"case\""), "ii", run, other);
}

json_t *nights_of_commit(Db *db, const char *line, const json_t *commits, int64_t covering)
{
    json_t *best = NULL,
           *runs = db_rows(
               db,
               "SELECT run.id AS run, \"commit\", complete FROM json_each(?2) AS wanted JOIN run ON \"commit\" = "
               "wanted.value "
               "LEFT JOIN night ON night.run = run.id WHERE kind = 'run' AND state = 'finished' AND NOT dirty AND NOT "
               "aside "
               "AND (line IS NULL OR (name = ?1 AND " NIGHTS_IS_ROLLING
               ")) ORDER BY wanted.key, line IS NULL, not_run > 0, run.id DESC",
               "sj", line, commits);
    int64_t all = measure_cover(db, covering, covering), variants = count_variants(db, covering, covering), most = -1;

    JSON_FOR_EACH (run, runs) {
        int64_t id = json_get_int(run, "run"), covered = most < all ? measure_cover(db, covering, id) : 0;
        if (covered > most && (json_get_bool(run, "complete") || count_variants(db, covering, id) == variants)) {
            best = run;
            most = covered;
        }
    }
    json_incref(best);
    json_decref(runs);
    return best;
}

void nights_amend(Db *db, int64_t run, json_t *result)
{
    int64_t position = json_get_int(result, "position");
    json_t *stored = db_row(db, "SELECT * FROM result WHERE run = ? AND position = ?", "ii", run, position);

    if (stored && !is_judged(db, run)) {
        Result before = result_from_json(stored), now = result_from_json(result);
        json_set_text(result, "series", store_series_id(store_series_stem(stored).hex, result).hex);
        db_write(db, "UPDATE run SET failed = failed + ? WHERE id = ?", "ii",
                 (int64_t)result_failed(&now) - result_failed(&before), run);
        db_amend_result(db, run, position, result);
    }
    json_decref(stored);
}

json_t *nights_notices(Db *db, const char *hook, const char *name)
{
    return db_rows(db,
                   "SELECT id, run, hook, payload, refusals FROM notice JOIN night USING (run) "
                   "WHERE hook = ? OR name = ? ORDER BY id",
                   "ss", hook, name);
}

void nights_count_refusal(Db *db, int64_t id)
{
    db_write(db, "UPDATE notice SET refusals = refusals + 1 WHERE id = ?", "i", id);
}

void nights_drop_notice(Db *db, int64_t id)
{
    db_write(db, "DELETE FROM notice WHERE id = ?", "i", id);
}
