#include "results/store/store.h"

#include "common/base/clock.h"
#include "common/net/protocol.h"
#include "results/store/history.h"

enum { SERIES_DIGITS = 16 };

#define RUN_COLUMNS                                                                                           \
    "id AS run, label, kind, state, \"commit\", subject, commit_url, branch, command, priority, started_at, " \
    "finished_at, total, done, failed, not_run, stop, message"

/* Only like is compared with like. The variant stands for the suite, case, rival, params, flags, passes and backend. */
static const char *const series_task_fields[] = {"variant", "entry", "arch", "timing", NULL};
static const char *const series_agent_fields[] = {"toolchain",      "front_end", "device",
                                                  "resources_from", "time_from", NULL};

int64_t store_create_run(Db *db, const json_t *fields, double wait_seconds, bool is_private)
{
    const char *key = json_get_string(fields, "key");
    int64_t known = db_number(db, "SELECT id FROM run WHERE key = ?", "s", key);

    if (known)
        return known;
    return db_write(db,
                    "INSERT INTO run (key, kind, state, label, \"commit\", branch, command, kfarm_version, private, "
                    "priority, wait_seconds, started_at, toolchains, aside, dirty, subject, commit_url) "
                    "VALUES (?, ?, 'open', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    "sssssssiidsjiiss", key, json_get_string(fields, "kind"), json_get_text(fields, "label"),
                    json_get_text(fields, "commit"), json_get_text(fields, "branch"), json_get_text(fields, "command"),
                    KFARM_VERSION, (int64_t)is_private, json_get_int(fields, "priority"), wait_seconds,
                    clock_timestamp().text, json_object_get(fields, "toolchains"),
                    (int64_t)json_get_bool(fields, "aside"), (int64_t)json_get_bool(fields, "dirty"),
                    json_get_text(fields, "subject"), json_get_text(fields, "commit_url"));
}

void store_update_run(Db *db, int64_t run, const char *state, const RunCounts *counts)
{
    db_write(db, "UPDATE run SET state = ?, jobs = ?, total = ?, done = ?, failed = ?, not_run = ? WHERE id = ?",
             "siiiiii", state, counts->jobs, counts->total, counts->done, counts->failed, counts->not_run, run);
}

void store_finish_run(Db *db, int64_t run)
{
    /* An import is all or nothing. */
    if (db_number(db, "SELECT 1 FROM run WHERE id = ? AND kind = 'import' AND stop IS NOT NULL", "i", run)) {
        db_write(db, "DELETE FROM result WHERE run = ?", "i", run);
        db_write(db, "UPDATE run SET total = 0, done = 0, failed = 0, not_run = 0, aside = 1 WHERE id = ?", "i", run);
    }
    db_write(db, "UPDATE run SET state = coalesce(stop, 'finished'), finished_at = ? WHERE id = ?", "si",
             clock_timestamp().text, run);
}

void store_stop_run(Db *db, int64_t run, const char *stop, const char *message)
{
    db_write(db, "UPDATE run SET stop = ?, message = ? WHERE id = ? AND stop IS NULL AND finished_at IS NULL", "ssi",
             stop, message, run);
}

void store_set_aside(Db *db, int64_t run)
{
    db_write(db, "UPDATE run SET aside = 1 WHERE id = ?", "i", run);
    history_forget(db, run);
}

void store_note_run(Db *db, int64_t run, const char *message, bool replaces)
{
    db_write(db, "UPDATE run SET message = ? WHERE id = ? AND (message IS NULL OR ?)", "sii", message, run,
             (int64_t)replaces);
}

json_t *store_run(Db *db, int64_t run)
{
    return db_row(db, "SELECT " RUN_COLUMNS " FROM run WHERE id = ?", "i", run);
}

json_t *store_run_toolchains(Db *db, int64_t run)
{
    return db_row(db, "SELECT toolchains FROM run WHERE id = ?", "i", run);
}

void store_discard_check(Db *db, int64_t run)
{
    db_write(db, "DELETE FROM result WHERE run IN (SELECT id FROM run WHERE id = ? AND kind = 'check')", "i", run);
}

int64_t store_finished_run_before(Db *db, int64_t run)
{
    return db_number(db, "SELECT max(id) FROM run WHERE kind IN ('run', 'import') AND state = 'finished' AND id < ?",
                     "i", run);
}

json_t *store_runs(Db *db, int64_t limit)
{
    return db_rows(
        db,
        "SELECT " RUN_COLUMNS " FROM run WHERE id IN (SELECT id FROM run WHERE finished_at IS NULL UNION "
        "SELECT id FROM (SELECT id FROM run WHERE kind <> 'check' ORDER BY id DESC LIMIT ?)) ORDER BY id DESC",
        "i", limit);
}

json_t *store_unfinished_runs(Db *db)
{
    return db_rows(db, "SELECT " RUN_COLUMNS ", key, private, wait_seconds, jobs FROM run WHERE finished_at IS NULL",
                   "");
}

/* Takes `key`, and adds the fields to it. */
static Hash series_hash(Text key, const json_t *row, const char *const *fields)
{
    for (; *fields; fields++) {
        text_add(&key, "\n");
        text_add(&key, json_get_string(row, *fields));
    }
    Hash hash = hash_string(key.data);
    hash.hex[SERIES_DIGITS] = '\0';
    text_free(&key);
    return hash;
}

Hash store_series_stem(const json_t *identity)
{
    Text key = {0};

    json_write_sorted(&key, json_object_get(identity, "sizes"));
    return series_hash(key, identity, series_task_fields);
}

Hash store_series_id(const char *stem, const json_t *result)
{
    Text key = {0};

    text_add(&key, stem);
    return series_hash(key, result, series_agent_fields);
}

/* The backend may have given the kernel another grid and block than its suite does. */
static void take_launch(Db *db, const json_t *task, json_t *launched)
{
    int n[6];

    if (json_unpack(launched, "[[iii!][iii!]!]", &n[0], &n[1], &n[2], &n[3], &n[4], &n[5]) == 0)
        db_write(db, "UPDATE task SET grid = ?, block = ? WHERE job = ? AND position = ?", "jjii",
                 json_array_get(launched, 0), json_array_get(launched, 1), json_get_int(task, "job"),
                 json_get_int(task, "position"));
}

void store_add_result(Db *db, int64_t run, const json_t *task, json_t *result)
{
    take_launch(db, task, json_object_get(result, "launched"));
    json_set_int(result, "run", run);
    json_set_text(result, "series", store_series_id(json_get_string(task, "series_stem"), result).hex);
    json_set_text(result, "finished_at", clock_timestamp().text);
    if (!json_is_array(json_object_get(result, "remarks")))
        json_object_set_new(result, "remarks", json_array());
    db_insert_result(db, json_get_int(task, "job"), json_get_int(task, "position"), result);
}

json_t *store_page(Db *db, int64_t run, int64_t after, int64_t limit)
{
    return db_row(
        db,
        "SELECT coalesce(max(id), ?2) AS after, (SELECT max(id) FROM result WHERE run = ?1) AS last FROM "
        "(SELECT id FROM result INDEXED BY result_by_arrival WHERE run = ?1 AND id > ?2 ORDER BY id LIMIT ?3)",
        "iii", run, after, limit);
}

#define PAGE "SELECT * FROM result WHERE run = ? AND id > ? AND id <= ? "

json_t *store_results(Db *db, int64_t run, int64_t after, int64_t last, RowForm form)
{
    return db_list(db, form, 0, PAGE "ORDER BY id", "iii", run, after, last);
}

json_t *store_sorted_results(Db *db, int64_t run, int64_t after, int64_t last, RowForm form)
{
    enum { PLACE_COLUMNS = 3 };

    return db_list(db, form, PLACE_COLUMNS, PAGE "ORDER BY position", "iii", run, after, last);
}

static int by_position(const void *a, const void *b)
{
    int64_t first = json_get_int(*(json_t *const *)a, "position"),
            second = json_get_int(*(json_t *const *)b, "position");

    return (first > second) - (first < second);
}

void store_sort_results(json_t *results)
{
    size_t count = json_array_size(results);
    json_t **sorted = memory_new(count, sizeof *sorted);

    for (size_t i = 0; i < count; i++)
        sorted[i] = json_incref(json_array_get(results, i));
    qsort(sorted, count, sizeof *sorted, by_position);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(results, i, sorted[i]);
    free(sorted);
}

void store_drop_places(const json_t *results)
{
    JSON_FOR_EACH (result, results) {
        json_object_del(result, "id");
        json_object_del(result, "run");
        json_object_del(result, "position");
    }
}

bool store_has_artefact(Db *db, const char *hash)
{
    /* The caller is about to refer to it, so no prune may come between. */
    db_begin(db);
    return db_number(db, "SELECT 1 FROM artefact WHERE hash = ?", "s", hash);
}

void store_add_artefact(Db *db, const char *hash, const Text *bytes)
{
    db_write(db, "INSERT OR IGNORE INTO artefact VALUES (?, ?)", "sb", hash, bytes);
}

void store_add_source(Db *db, int64_t run, const char *suite, const char *path, const char *hash)
{
    db_write(db, "INSERT OR IGNORE INTO source VALUES (?, ?, ?, ?)", "isss", run, suite, path, hash);
}

json_t *store_sources(Db *db, int64_t run, const char *suite)
{
    return db_rows(db, "SELECT path, hash FROM source WHERE run = ? AND suite = ?", "is", run, suite);
}

void store_note_agent(Db *db, const char *name, const json_t *offer)
{
    db_write(db, "INSERT OR REPLACE INTO agent VALUES (?, ?, ?)", "sjs", name, offer, clock_timestamp().text);
}

json_t *store_agents(Db *db)
{
    return db_rows(db, "SELECT name, offer, joined_at FROM agent ORDER BY joined_at DESC", "");
}
