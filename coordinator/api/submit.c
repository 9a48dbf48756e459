/* The routes that make a run. Each can be repeated, so a submitter that got no answer simply asks again.
 * A run's files are hard links in a folder of its own, where trimming the shared store cannot reach them. */
#include "coordinator/api/routes.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/data/occupancy.h"
#include "common/data/variant.h"
#include "common/net/blobs.h"
#include "common/net/message.h"
#include "common/net/url.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { CONFLICT = 409, LARGEST_COPY_BYTES = 16 << 20 };

/* A job goes to its agent in one message. */
enum { MAX_JOB_BYTES = MESSAGE_MAX_HEAD_BYTES - 4096 };

/* An older kfarm sends its command as it was typed. */
static void drop_passwords(json_t *fields)
{
    Arena *scratch = arena_new();

    if (json_get_text(fields, "command"))
        json_set_text(fields, "command", url_command_without_passwords(scratch, json_get_text(fields, "command")));
    arena_free(scratch);
}

json_t *route_create_run(Call *call)
{
    Coordinator *coordinator = call->coordinator;
    json_t *fields = call->request->json;
    double wait_seconds = json_get_figure(fields, "wait_seconds");

    if (!hash_is_valid(json_get_text(fields, "key")) || !json_get_text(fields, "kind")) {
        error_input(&call->err, "a run needs a kind, and a key of %d hex digits", HASH_DIGITS);
        return NULL;
    }
    drop_passwords(fields);
    Run *run = schedule_open_run(&coordinator->schedule, fields,
                                 wait_seconds >= 0 ? wait_seconds : coordinator->config.wait_seconds, coordinator->now);
    if (!run)
        error_input(&call->err, "the run with this key has ended");
    return run && (!run->folder || folder_make(run->folder, &call->err)) ? json_pack("{sI}", "run", (json_int_t)run->id)
                                                                         : NULL;
}

Run *call_open_run(Call *call)
{
    Run *run = schedule_find_run(&call->coordinator->schedule, call->run);

    if (run && (run->state == RUN_OPEN || run->is_search) && !run->stop_message) {
        run->touched_at = call->coordinator->now;
        return run;
    }
    call->status = CONFLICT;
    error_input(&call->err, "run %" PRId64 " has started or was cancelled, and takes nothing more", call->run);
    return NULL;
}

json_t *route_list_missing_files(Call *call)
{
    const char *store = call->coordinator->files_folder;
    Run *run = call_open_run(call);

    if (!run)
        return NULL;
    json_t *missing = json_array();
    JSON_FOR_EACH (item, json_object_get(call->request->json, "hashes")) {
        const char *hash = json_string_value(item);
        if (hash_is_valid(hash) && !blobs_has(run->folder, hash) &&
            !(blobs_has_intact(store, hash, NULL) &&
              link(blobs_path(store, hash).text, blobs_path(run->folder, hash).text) == 0))
            json_array_append(missing, item);
    }
    return json_pack("{so}", "missing", missing);
}

json_t *route_put_file(Call *call)
{
    const char *hash = call->parts[1];
    Run *run = call_open_run(call);

    if (run && !hash_is_valid(hash))
        error_input(&call->err, "a file is named by its SHA-256, in lower-case hex");
    else if (run &&
             blobs_add_chunk(run->folder, "upload", hash, (uint64_t)call_number(call, "offset", 0, INT64_MAX),
                             (uint64_t)call_number(call, "size", 0, INT64_MAX), call->request->bytes, &call->err))
        return json_pack(
            "{sb}", "stored",
            link(blobs_path(run->folder, hash).text, blobs_path(call->coordinator->files_folder, hash).text) == 0);
    return NULL;
}

/* A small file is copied, so that its owner can go on editing it. */
bool api_share_file(Coordinator *coordinator, int64_t id, const char *hash, const char *path, Error *err)
{
    const Run *run = schedule_find_run(&coordinator->schedule, id);
    Arena *arena = arena_new();
    const char *real = path_real(arena, path);
    Text contents = {0};
    bool ok = (run && real) || error_system(err, "%s or its run has gone", path);

    if (ok && file_read(path, LARGEST_COPY_BYTES, &contents, err))
        ok = file_write(blobs_path(run->folder, hash).text, contents.data, contents.length, FILE_PLAIN, err);
    else if (ok && symlink(real, blobs_path(run->folder, hash).text) != 0)
        ok = error_system(err, "cannot link to %s: %s", path, strerror(errno));
    text_free(&contents);
    arena_free(arena);
    return ok;
}

/* The variants are the agent's to check. */
static bool check_job(Arena *arena, const json_t *job, Error *err)
{
    static const char *const identifying[] = {"suite", "case", "variant", "arch"};
    const json_t *tasks = json_object_get(job, "tasks");
    Needs needs;
    JobOptions options;

    if (!record_decode(arena, &needs_record, json_object_get(job, "needs"), &needs, err) ||
        !record_decode(arena, &job_options_record, json_object_get(job, "options"), &options, err))
        return false;
    if (!arch_number(needs.arch) || options.timeout_seconds <= 0 || !json_array_size(tasks) ||
        json_array_size(tasks) > MAX_JOB_TASKS)
        return error_input(err, "a job needs an architecture, a timeout, and from 1 to %d tasks", MAX_JOB_TASKS);
    if (json_dumpb(job, NULL, 0, JSON_COMPACT) > MAX_JOB_BYTES)
        return error_input(err, "a job is over the limit of %d bytes", MAX_JOB_BYTES);
    JSON_FOR_EACH (task, tasks) {
        bool whole = json_is_integer(json_object_get(task, "position")) &&
                     json_is_object(json_object_get(task, "variant")) &&
                     json_is_object(json_object_get(task, "identity"));
        for (size_t i = 0; !options.probe && i < COUNT_OF(identifying); i++)
            whole &= json_get_text(json_object_get(task, "identity"), identifying[i]) != NULL;
        if (!whole)
            return error_input(err, "a task needs a position, a variant and an identity");
    }
    return true;
}

json_t *route_add_jobs(Call *call)
{
    const json_t *jobs = json_object_get(call->request->json, "jobs");
    int64_t first = json_get_int(call->request->json, "first");
    Run *run = call_open_run(call);
    Arena *arena = arena_new();
    bool ok = run && (first <= run->counts.jobs ||
                      error_input(&call->err, "the run has %" PRId64 " jobs, so none can be number %" PRId64,
                                  run->counts.jobs, first));

    JSON_FOR_EACH (job, jobs)
        ok = ok && check_job(arena, job, &call->err);
    arena_free(arena);
    if (!ok)
        return NULL;
    JSON_FOR_EACH (job, jobs)
        if (first + (int64_t)job_index == run->counts.jobs)
            schedule_add_job(&call->coordinator->schedule, run, job);
    return json_pack("{sI}", "jobs", (json_int_t)run->counts.jobs);
}

static bool keep_source(Db *db, const Run *run, const json_t *source, Error *err)
{
    const char *hash = json_get_text(source, "hash");
    Text contents = {0};
    bool ok = hash_is_valid(hash) || error_input(err, "a source needs a hash");

    if (ok && !store_has_artefact(db, hash)) {
        ok = file_read(blobs_path(run->folder, hash).text, MAX_SOURCE_BYTES, &contents, err) &&
             (text_equal(hash, hash_bytes(contents.data, contents.length).hex) ||
              error_input(err, "%s changed while the run was starting; run it again", json_get_string(source, "path")));
        if (ok)
            store_add_artefact(db, hash, &contents);
    }
    if (ok)
        store_add_source(db, run->id, json_get_string(source, "suite"), json_get_string(source, "path"), hash);
    text_free(&contents);
    return ok;
}

/* The files' names must reach the disk before the run that needs them does. */
static void sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

json_t *route_start_run(Call *call)
{
    Coordinator *coordinator = call->coordinator;
    Run *run = schedule_find_run(&coordinator->schedule, call->run);

    /* A search starts again whenever it has met more sources. */
    if (!run || (run->state != RUN_OPEN && !run->is_search))
        return json_object();
    JSON_FOR_EACH (source, json_object_get(call->request->json, "sources"))
        if (!keep_source(coordinator->db, run, source, &call->err))
            return NULL;
    if (!coordinator->config.is_private)
        sync_folder(run->folder);
    run->state = RUN_PROBING;
    run->changed = true;
    log_info("run %" PRId64 " starts, with %" PRId64 " variants", run->id, run->counts.total);
    return json_object();
}

json_t *route_cancel_run(Call *call)
{
    Coordinator *coordinator = call->coordinator;
    const char *reason = json_get_text(call->request->json, "reason");

    store_stop_run(coordinator->db, call->run, "cancelled", reason ? reason : "the run was cancelled");
    schedule_read_stops(&coordinator->schedule);
    return store_run(coordinator->db, call->run);
}
