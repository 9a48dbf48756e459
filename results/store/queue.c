#include "results/store/queue.h"

#include "results/store/store.h"

int64_t queue_create(Db *db, int64_t run, const json_t *needs, bool probe)
{
    return db_write(db, "INSERT INTO queue (run, needs, probe) VALUES (?, ?, ?)", "iji", run, needs, (int64_t)probe);
}

void queue_delete_all(Db *db, int64_t run)
{
    db_write(db, "DELETE FROM queue WHERE run = ?", "i", run);
}

json_t *queue_list(Db *db, int64_t run)
{
    return db_rows(
        db,
        "SELECT id, needs, probe, (SELECT count(*) FROM job WHERE queue = queue.id AND leased = 0) AS waiting "
        "FROM queue WHERE run = ? ORDER BY id",
        "i", run);
}

json_t *queue_list_leased(Db *db, int64_t queue)
{
    return db_rows(db,
                   "SELECT id AS job, (SELECT count(*) FROM owed WHERE job = job.id) AS tasks FROM job "
                   "WHERE queue = ? AND leased = 1",
                   "i", queue);
}

static void add_task(Db *db, int64_t job, const json_t *task)
{
    json_t *row = json_copy(json_object_get(task, "identity"));
    Text spec = {0};

    json_write(&spec, json_object_get(task, "variant"));
    json_set_int(row, "job", job);
    json_set_int(row, "position", json_get_int(task, "position"));
    json_set_text(row, "series_stem", store_series_stem(row).hex);
    json_set_text(row, "spec", spec.data);
    db_insert_task(db, row);
    text_free(&spec);
    json_decref(row);
}

void queue_add_job(Db *db, int64_t queue, const json_t *spec, const json_t *tasks)
{
    int64_t job = db_write(db, "INSERT INTO job (queue, spec) VALUES (?, ?)", "ij", queue, spec);

    JSON_FOR_EACH (task, tasks)
        add_task(db, job, task);
    db_write(db, "INSERT INTO owed SELECT job, position FROM task WHERE job = ?", "i", job);
}

int64_t queue_next_job(Db *db, int64_t queue)
{
    return db_number(db, "SELECT id FROM job WHERE queue = ? AND leased = 0 ORDER BY id LIMIT 1", "i", queue);
}

json_t *queue_job(Db *db, int64_t job)
{
    return db_row(db, "SELECT queue, leased, holder FROM job WHERE id = ?", "i", job);
}

json_t *queue_job_contents(Db *db, int64_t job, Text *contents)
{
    json_t *shell = db_row(db, "SELECT spec FROM job WHERE id = ?", "i", job), *positions = json_array();
    json_t *tasks = db_rows(db, "SELECT position, spec FROM owed_task WHERE job = ? ORDER BY position", "i", job);

    text_add(contents, "{\"spec\":");
    text_add(contents, json_get_string(shell, "spec"));
    text_add(contents, ",\"tasks\":[");
    JSON_FOR_EACH (task, tasks) {
        text_printf(contents, "%s{\"position\":%lld,\"variant\":", task_index ? "," : "",
                    (long long)json_get_int(task, "position"));
        text_add(contents, json_get_string(task, "spec"));
        text_add(contents, "}");
        json_array_append(positions, json_object_get(task, "position"));
    }
    text_add(contents, "]}");
    json_decref(shell);
    json_decref(tasks);
    return positions;
}

void queue_lease(Db *db, int64_t job, const char *holder)
{
    db_write(db, "UPDATE job SET leased = 1, holder = ? WHERE id = ?", "si", holder, job);
}

void queue_release(Db *db, int64_t job)
{
    db_write(db, "UPDATE job SET leased = 0 WHERE id = ?", "i", job);
}

json_t *queue_task(Db *db, int64_t job, int64_t position)
{
    return db_row(db,
                  "SELECT job, position, \"case\", variant, series_stem, entry, queue, leased, holder FROM owed_task "
                  "JOIN job ON job.id = job WHERE job = ? AND position = ?",
                  "ii", job, position);
}

json_t *queue_whole_task(Db *db, int64_t job, int64_t position)
{
    return db_row(
        db, "SELECT task.*, job.spec AS job_spec FROM task JOIN job ON job.id = job WHERE job = ? AND position = ?",
        "ii", job, position);
}

json_t *queue_tasks(Db *db, int64_t job)
{
    return db_rows(db, "SELECT job, position, \"case\", series_stem FROM owed_task WHERE job = ?", "i", job);
}

int64_t queue_task_count(Db *db, int64_t job)
{
    return db_number(db, "SELECT count(*) FROM owed WHERE job = ?", "i", job);
}

bool queue_finish_task(Db *db, int64_t job, int64_t position)
{
    db_write(db, "DELETE FROM owed WHERE job = ? AND position = ?", "ii", job, position);
    if (db_number(db, "SELECT 1 FROM owed WHERE job = ? LIMIT 1", "i", job))
        return false;
    db_write(db, "DELETE FROM task WHERE job = ?", "i", job);
    db_write(db, "DELETE FROM job WHERE id = ?", "i", job);
    return true;
}
