#include "results/store/history.h"

#include "results/store/columns.h"
#include "results/store/nights.h"

#define RUN_SUMMARIES                                                                                                  \
    "SELECT id AS run, label, kind, state, \"commit\", subject, commit_url, branch, dirty, command, started_at, "      \
    "finished_at, total, done, failed, not_run, message, suites, run_scope.toolchains, "                               \
    "(SELECT verdict FROM nights WHERE nights.run = run.id) AS verdict FROM run LEFT JOIN run_scope ON run_scope.run " \
    "= run.id "

#define OVERDUE_DAYS 1.5
/* A host with a wrong clock can date a run far ahead, which must not make all others look old. */
#define NOT_IN_FUTURE "at <= strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '+1 day')"
#define SCOPED_RUNS "FROM run_scope JOIN run ON run.id = run_scope.run WHERE NOT is_search AND NOT aside "
#define NEWEST_FIRST " ORDER BY at DESC, run_scope.run DESC LIMIT 1"
#define FINISHED_BEFORE_RUN \
    SCOPED_RUNS "AND state = 'finished' AND (at, run_scope.run) < (SELECT at, run FROM run_scope WHERE run = ?1) "
#define SAME_SUITES "AND suites = (SELECT suites FROM run_scope WHERE run = ?1) "
#define SOME_SUITE                                                \
    "AND EXISTS (SELECT 1 FROM json_each(suites) WHERE value IN " \
    "(SELECT value FROM run_scope AS own, json_each(own.suites) WHERE own.run = ?1)) "
#define SAME_BRANCH "AND branch IS (SELECT branch FROM run WHERE id = ?1) "
#define DAYS_BEFORE_LATEST                                                                               \
    "(SELECT strftime('%Y-%m-%dT%H:%M:%SZ', max(at), -? || ' days') FROM run_scope WHERE NOT is_search " \
    "AND " NOT_IN_FUTURE ")"

/* The results that are not in history yet. */
#define PENDING                                                                                                 \
    "run INDEXED BY run_unfinished CROSS JOIN result ON result.run = run.id WHERE run.finished_at IS NULL AND " \
    "kind NOT IN ('check', 'finals', 'import') AND NOT aside AND status <> 'not-run' AND "                      \
    "result.id > coalesce((SELECT entered FROM run_scope WHERE run_scope.run = run.id), 0) "

#define TRACKS_OF_RUN "(SELECT track.id FROM result CROSS JOIN track USING (variant, arch) WHERE run = ?1)"
#define SERIES_OF_RUN "(SELECT series FROM result WHERE run = ?1)"
#define LAST_POINT " ORDER BY at DESC, result DESC LIMIT 1"

void history_forget(Db *db, int64_t run)
{
    static const char *const steps[] = {
        /* Without the plus, SQLite would look up every pair of a track and a result. */
        "DELETE FROM point WHERE track IN " TRACKS_OF_RUN " AND at = (SELECT at FROM run_scope WHERE run = ?1) "
        "AND +result IN (SELECT id FROM result WHERE run = ?1)",

        "DELETE FROM track WHERE id IN " TRACKS_OF_RUN " AND NOT EXISTS (SELECT 1 FROM point WHERE track = track.id)",

        "UPDATE track SET (at, newest) = (SELECT at, result FROM point WHERE track = track.id" LAST_POINT "), "
        "estimated = (SELECT estimated FROM point WHERE track = track.id AND estimated IS NOT NULL" LAST_POINT ") "
        "WHERE id IN " TRACKS_OF_RUN,

        "INSERT INTO stale_track SELECT id FROM track WHERE id IN " TRACKS_OF_RUN,

        "DELETE FROM series_extent WHERE series IN " SERIES_OF_RUN,

        "INSERT INTO series_extent SELECT own.series, suite, \"case\", position, points, first_at, last_at, last FROM "
        "(SELECT min(id) AS id, count(*) AS points, min(at) AS first_at, max(at) AS last_at, max(id) AS last "
        "FROM point CROSS JOIN result ON result.id = result WHERE track IN " TRACKS_OF_RUN
        " AND series IN " SERIES_OF_RUN " GROUP BY series) CROSS JOIN result AS own USING (id)",

        "UPDATE run_scope SET entered = 0 WHERE run = ?1"};

    if (!db_number(db, "SELECT entered FROM run_scope WHERE run = ?", "i", run))
        return;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        db_write(db, steps[i], "i", run);
}

int64_t history_latest_run(Db *db)
{
    return db_number(db, "SELECT id " SCOPED_RUNS "AND state <> 'rejected' AND " NOT_IN_FUTURE NEWEST_FIRST, "");
}

/* The first run of a branch follows whatever came before it. */
int64_t history_run_before(Db *db, int64_t run)
{
    static const char *const choices[] = {"SELECT id " FINISHED_BEFORE_RUN SAME_BRANCH SAME_SUITES NEWEST_FIRST,
                                          "SELECT id " FINISHED_BEFORE_RUN SAME_BRANCH SOME_SUITE NEWEST_FIRST,
                                          "SELECT id " FINISHED_BEFORE_RUN SAME_SUITES NEWEST_FIRST,
                                          "SELECT id " FINISHED_BEFORE_RUN SOME_SUITE NEWEST_FIRST};
    int64_t before = 0;

    for (size_t i = 0; !before && i < COUNT_OF(choices); i++)
        before = db_number(db, choices[i], "i", run);
    return before;
}

/* Dates choose the lines, but not a line's last night: a clock may have been wrong. */
json_t *history_last_nights(Db *db, int64_t days)
{
    return db_rows(
        db,
        "SELECT run, name, line, verdict, at AS started_at FROM ("
        "SELECT (SELECT run FROM night JOIN run ON run.id = night.run WHERE line = recent_line AND NOT aside "
        "ORDER BY run DESC LIMIT 1) AS run FROM (SELECT DISTINCT line AS recent_line FROM run_scope "
        "CROSS JOIN night USING (run) WHERE NOT is_search AND at >= " DAYS_BEFORE_LATEST ")) "
        "CROSS JOIN nights USING (run) CROSS JOIN run_scope USING (run) "
        "ORDER BY NOT " NIGHTS_IS_ROLLING " OR at < " DAYS_BEFORE_LATEST ", run DESC",
        "id", days, OVERDUE_DAYS);
}

json_t *history_latest_summary(Db *db)
{
    return db_row(
        db, "SELECT id, CAST(strftime('%s', started_at) AS INTEGER) AS time, failed, not_run FROM run WHERE id = ?",
        "i", history_latest_run(db));
}

json_t *history_run_name(Db *db, int64_t run)
{
    return db_row(db, "SELECT started_at, label, \"commit\", subject, commit_url, branch, dirty FROM run WHERE id = ?",
                  "i", run);
}

json_t *history_run(Db *db, int64_t run)
{
    return db_row(db, RUN_SUMMARIES "WHERE id = ?", "i", run);
}

json_t *history_runs(Db *db, int64_t before, int64_t limit)
{
    return db_rows(db, RUN_SUMMARIES "WHERE id < ? AND kind <> 'check' ORDER BY id DESC LIMIT ?", "ii", before, limit);
}

json_t *history_tracks(Db *db, int64_t days, int64_t limit, RowForm form)
{
    return db_list(
        db, form, 0,
        "SELECT track.suite, track.\"case\", rival, params, flags, passes, backend, track.arch, track.variant, "
        "lane, toolchain, run, position, at, status, expected, registers, spill_stores + spill_loads AS spill_bytes, "
        "stack_bytes, shared_bytes, occupancy, resources_from, time_us, time_from, recent, "
        "(SELECT branch FROM run WHERE id = result.run) AS branch "
        "FROM track INDEXED BY track_by_case CROSS JOIN result ON result.id = newest WHERE NOT is_search AND "
        "at >= " DAYS_BEFORE_LATEST " ORDER BY track.suite, track.\"case\", track.id LIMIT ?",
        "ii", days, limit);
}

int64_t history_count_tracks(Db *db)
{
    return db_number(db, "SELECT count(*) FROM track INDEXED BY track_by_case WHERE NOT is_search", "");
}

json_t *history_sibling_tracks(Db *db, const char *variant, int64_t limit)
{
    return db_rows(db,
                   "SELECT track.id AS track, track.suite, track.\"case\", rival, params, flags, passes, backend, "
                   "track.arch, track.variant, lane FROM "
                   "(SELECT result.suite AS own_suite, result.\"case\" AS own_case, rival AS own_rival, params AS "
                   "own_params, flags AS own_flags FROM track JOIN result ON result.id = newest "
                   "WHERE track.variant = ? AND NOT is_search LIMIT 1) "
                   "CROSS JOIN track INDEXED BY track_by_case CROSS JOIN result ON result.id = newest "
                   "WHERE NOT is_search AND track.suite = own_suite AND track.\"case\" = own_case AND "
                   "rival IS own_rival AND params IS own_params AND flags IS own_flags "
                   "ORDER BY at DESC, track.id LIMIT ?",
                   "si", variant, limit);
}

json_t *history_points(Db *db, int64_t track, const char *since, int64_t limit)
{
    return db_rows(
        db,
        "SELECT at, run, position, status, expected, result.registers, spill_stores + spill_loads AS spill_bytes, "
        "stack_bytes, shared_bytes, occupancy, time_us, samples_us || '' AS samples_us, toolchain, toolchain_version, "
        "toolchain_hash, resources_from, device, driver, "
        "sizes || '' AS sizes, timing, time_from, block || '' AS block, "
        "(SELECT branch FROM run WHERE id = result.run) AS branch "
        "FROM (SELECT at, result FROM point WHERE track = ? AND at >= ? "
        "ORDER BY at DESC, result DESC LIMIT ?) CROSS JOIN result ON result.id = result ORDER BY at, result",
        "isi", track, since, limit);
}

static json_t *result_before(Db *db, const json_t *result, bool on_any_branch)
{
    /* Where lanes tie, the result's own toolchain is the nearer. */
    return db_row(
        db,
        "SELECT result.* FROM track CROSS JOIN point ON point.track = track.id AND (point.at, point.result) = "
        "(SELECT at, result FROM point WHERE point.track = track.id AND registers IS NOT NULL AND "
        "(?5 OR (SELECT branch FROM result AS own JOIN run ON run.id = own.run WHERE own.id = point.result) IS "
        "(SELECT branch FROM run WHERE id = ?1)) AND "
        "(at, result) < ((SELECT started_at FROM run WHERE id = ?1), "
        "(SELECT min(id) FROM result WHERE run = ?1)) ORDER BY at DESC, result DESC LIMIT 1) "
        "CROSS JOIN result ON result.id = point.result "
        "WHERE track.variant = ?2 AND track.arch = ?3 AND NOT is_search "
        "ORDER BY lane IN ('', ?4) DESC, point.at DESC, point.result DESC LIMIT 1",
        "isssi", json_get_int(result, "run"), json_get_string(result, "variant"), json_get_string(result, "arch"),
        json_get_string(result, "toolchain"), (int64_t)on_any_branch);
}

json_t *history_result_before(Db *db, const json_t *result)
{
    return result_before(db, result, false) ?: result_before(db, result, true);
}

json_t *history_trends(Db *db, const char *suite, const char *case_name, TrendPlace after, int64_t limit)
{
    return db_rows(db,
                   "SELECT * FROM trends WHERE suite = coalesce(?1, suite) AND case_name = coalesce(?2, case_name) AND "
                   "variant >= ?3 AND (variant, arch, run, position) > (?3, ?4, ?5, ?6) "
                   "ORDER BY variant, arch, run, position LIMIT ?7",
                   "ssssiii", suite, case_name, after.variant, after.arch, after.run, after.position, limit);
}

json_t *history_series(Db *db, const char *suite, const char *case_name, int64_t limit, RowForm form)
{
    return db_list(
        db, form, 0,
        "WITH pending AS (SELECT series, suite, \"case\", position, count(*) AS points, "
        "max(result.id) AS last FROM " PENDING "GROUP BY series), "
        "listed AS (SELECT known.suite, known.\"case\", known.position, known.points + coalesce(pending.points, 0) "
        "AS points, max(known.last, coalesce(pending.last, 0)) AS last FROM series_extent AS known "
        "LEFT JOIN pending USING (series) WHERE known.suite = coalesce(?1, known.suite) AND "
        "known.\"case\" = coalesce(?2, known.\"case\") "
        "UNION ALL SELECT suite, \"case\", position, points, last FROM pending WHERE suite = coalesce(?1, suite) AND "
        "\"case\" = coalesce(?2, \"case\") AND series NOT IN (SELECT series FROM series_extent) "
        "ORDER BY 1, 2, 3 LIMIT ?3) "
        "SELECT series, result.suite, result.\"case\", rival, entry, params, flags, passes, backend, variant, "
        "toolchain, front_end, arch, sizes, device, timing, resources_from, time_from, points, run AS last_run "
        "FROM listed CROSS JOIN result ON result.id = last",
        "ssi", suite, case_name, limit);
}

json_t *history_series_points(Db *db, const char *series, int64_t limit)
{
    return db_rows(db,
                   "SELECT * FROM (SELECT run, label, \"commit\", subject, commit_url, branch, started_at, "
                   "status, " RESOURCE_COLUMNS "compile_ms, time_us, "
                   "toolchain_version, driver FROM (SELECT point.result AS found FROM series_extent "
                   "CROSS JOIN result AS own ON own.id = last CROSS JOIN track USING (variant, arch) "
                   "CROSS JOIN point ON point.track = track.id AND point.at BETWEEN first_at AND last_at "
                   "WHERE series_extent.series = ?1 UNION ALL SELECT result.id FROM " PENDING "AND series = ?1) "
                   "CROSS JOIN result ON result.id = found JOIN run ON run.id = result.run WHERE series = ?1 "
                   "ORDER BY started_at DESC, run DESC LIMIT ?2) ORDER BY started_at, run",
                   "si", series, limit);
}
