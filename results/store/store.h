/* Runs, results, and the code and sources that they refer to. Errors show at db_commit. */
#ifndef RESULTS_STORE_STORE_H
#define RESULTS_STORE_STORE_H

#include "results/store/db.h"

typedef struct {
    int64_t jobs, total, done, failed, not_run;
} RunCounts;

/* `fields` has key, kind, label, commit, subject, commit_url, branch, command, priority, toolchains, aside and dirty. A
 * known key gives its run again. */
int64_t store_create_run(Db *db, const json_t *fields, double wait_seconds, bool is_private);
void store_update_run(Db *db, int64_t run, const char *state, const RunCounts *counts);
void store_finish_run(Db *db, int64_t run);

/* Asks an unfinished run to end as `stop`, "cancelled" or "rejected". The first request stands. */
void store_stop_run(Db *db, int64_t run, const char *stop, const char *message);

/* Keeps a run out of every trend, or takes it out: its code may never be merged. */
void store_set_aside(Db *db, int64_t run);

/* Gives it a message, unless it has one. */
void store_note_run(Db *db, int64_t run, const char *message, bool replaces);

/* A run's summary, or NULL. */
json_t *store_run(Db *db, int64_t run);

/* {"toolchains": {name: recipe}, or null} */
json_t *store_run_toolchains(Db *db, int64_t run);

/* Drops the results of a run of the kind "check". */
void store_discard_check(Db *db, int64_t run);

/* The run with this id, or else as store_name_run; 0 if that gives none. For programs, which name runs by id. */
int64_t store_find_run(Db *db, const char *name);

/* Sets `run` to the one that a person means: by id, the newest with this label or start of a commit, or "latest".
 * 0 if there is none. A name that fits several ways is refused; "id:", "label:" or "commit:" before it picks one. */
bool store_name_run(Db *db, const char *name, int64_t *run, Error *err);

/* Deletes a run that has ended, with its results and a search's finals. Its code stays until the next prune. */
bool store_remove_run(Db *db, int64_t run, Error *err);

/* The newest run of whole suites that finished and is older than `run`; 0 if none. */
int64_t store_finished_run_before(Db *db, int64_t run);

/* Summaries, newest first: all that are unfinished, and the newest `limit`. */
json_t *store_runs(Db *db, int64_t limit);

/* With their keys. */
json_t *store_unfinished_runs(Db *db);

/* The part of a series that is known before the variant runs. */
Hash store_series_stem(const json_t *identity);
Hash store_series_id(const char *stem, const json_t *result);

/* Adds the series and the time to `result`, and stores it. `task` is from results/store/queue.h, and must still be
 * queued. */
void store_add_result(Db *db, int64_t run, const json_t *task, json_t *result);

/* {"after": the id at which the next `limit` results end, "last": that of the run's last} */
json_t *store_page(Db *db, int64_t run, int64_t after, int64_t limit);

/* Those with an "id" above `after` and up to `last`: in order of arrival, or in the suite's and without their places.
 */
json_t *store_results(Db *db, int64_t run, int64_t after, int64_t last, RowForm form);
json_t *store_sorted_results(Db *db, int64_t run, int64_t after, int64_t last, RowForm form);

/* Sorts results into the suite's order. */
void store_sort_results(json_t *results);

/* Removes their "id", "run" and "position", which are no part of a result as users get it. */
void store_drop_places(const json_t *results);

bool store_has_artefact(Db *db, const char *hash);
void store_add_artefact(Db *db, const char *hash, const Text *bytes);
void store_add_source(Db *db, int64_t run, const char *suite, const char *path, const char *hash);

/* [{"path", "hash"}...] */
json_t *store_sources(Db *db, int64_t run, const char *suite);

void store_note_agent(Db *db, const char *name, const json_t *offer);
json_t *store_agents(Db *db);

#endif
