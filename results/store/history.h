/* Runs and results in order of time, from the tables that results/store/views/history.sql fills when a run ends.
 * Searches and checks are in no trend. No answer here grows with the length of the history. */
#ifndef RESULTS_STORE_HISTORY_H
#define RESULTS_STORE_HISTORY_H

#include "results/store/db.h"

/* Takes a run's results out of history, which is then as if they had never entered. */
void history_forget(Db *db, int64_t run);

/* The run that started last among those that have ended, other than rejected ones; 0 if none. */
int64_t history_latest_run(Db *db);

/* Its {"id", "time", "failed", "not_run"}, with its start in seconds since 1970; or NULL. */
json_t *history_latest_summary(Db *db);

/* {"started_at", "label", "commit"} */
json_t *history_run_name(Db *db, int64_t run);

/* The finished run before it with the same suites, else with one of them; 0 if none. */
int64_t history_run_before(Db *db, int64_t run);

/* [{"run", "name", "line", "verdict", "started_at"}]: the last night of each line that had one in the `days`
 * before the latest run. The newest come first, but a recent one that is not pinned, as a branch's is, leads. */
json_t *history_last_nights(Db *db, int64_t days);

/* A run's summary with its suites, its toolchains and a night's verdict, or NULL. */
json_t *history_run(Db *db, int64_t run);

/* The same for the runs with an id below `before`, highest first. */
json_t *history_runs(Db *db, int64_t before, int64_t limit);

/* Each track's newest result and recent registers, leaving out those last seen over `days` before the latest run. */
json_t *history_tracks(Db *db, int64_t days, int64_t limit, RowForm form);
int64_t history_count_tracks(Db *db);

/* The tracks of a variant's kernel, the most recent first: those that differ from it only in backend, passes,
 * architecture or lane. */
json_t *history_sibling_tracks(Db *db, const char *variant, int64_t limit);

/* A track's newest points from the time `since` on, oldest first. */
json_t *history_points(Db *db, int64_t track, const char *since, int64_t limit);

/* The last result of the same variant and architecture before this one that has figures, or NULL. */
json_t *history_result_before(Db *db, const json_t *result);

typedef struct {
    const char *variant, *arch;
    int64_t run, position;
} TrendPlace;

/* Rows of the view `trends`, in the order of those four; `suite` and `case_name` may be NULL. */
json_t *history_trends(Db *db, const char *suite, const char *case_name, TrendPlace after, int64_t limit);

/* Each series' identifying fields and extent; `suite` and `case_name` may be NULL. These two see unfinished runs and
 * searches too. */
json_t *history_series(Db *db, const char *suite, const char *case_name, int64_t limit, RowForm form);
json_t *history_series_points(Db *db, const char *series, int64_t limit);

#endif
