#include "coordinator/schedule.h"

#include "common/base/log.h"
#include "common/data/variant.h"
#include "coordinator/leases.h"
#include "coordinator/scouts.h"
#include "results/judge/verdict.h"
#include "results/store/queue.h"
#include "results/store/searches.h"

#include <inttypes.h>
#include <string.h>

/* In one turn of the loop, so that cancelling a huge run holds nobody up. */
enum { TASKS_ENDED_AT_ONCE = 1000 };

static const char *const state_names[] = {"open", "probing", "running"};

static Hash queue_kind(const json_t *needs, bool probe)
{
    Hash kind = json_hash(needs);

    kind.hex[0] = probe ? 'p' : 'j';
    return kind;
}

/* All the run's GPU jobs of one architecture go to one model. */
static void share_model(Queue *to, const Queue *from)
{
    if (to->needs.on == TARGET_GPU && !to->needs.model && from->needs.model &&
        text_equal(to->needs.arch, from->needs.arch)) {
        to->needs.model = from->needs.model;
        to->needs.sm_count = from->needs.sm_count;
    }
}

static Queue *add_queue(Run *run, int64_t id, const json_t *needs, bool probe)
{
    Queue *queue = ARENA_NEW(run->arena, Queue);
    Error err;

    *queue = (Queue){.run = run, .id = id, .kind = queue_kind(needs, probe), .probe = probe};
    if (!record_decode(run->arena, &needs_record, needs, &queue->needs, &err)) {
        queue->needs = (Needs){.arch = ""};
        queue->given_up = "another version of kfarm queued it; submit it again";
    }
    VEC_FOR_EACH (other, run->queues) {
        share_model(queue, *other);
        share_model(*other, queue);
    }
    VEC_PUSH(run->arena, run->queues, queue);
    return queue;
}

static void take_stop(Run *run, const json_t *row)
{
    if (run->stop_message || !json_get_text(row, "stop"))
        return;
    run->stop_message = arena_strdup(run->arena, json_get_string(row, "message"));
    run->rejected = text_equal(json_get_text(row, "stop"), "rejected");
}

static Run *add_run(Schedule *schedule, const json_t *row, double now)
{
    Arena *arena = arena_new();
    Run *run = ARENA_NEW(arena, Run);

    *run = (Run){.arena = arena,
                 .id = json_get_int(row, "run"),
                 .priority = json_get_int(row, "priority"),
                 .only_checks = text_equal(json_get_text(row, "kind"), "check"),
                 .is_search = text_equal(json_get_text(row, "kind"), "tune"),
                 .key = arena_strdup(arena, json_get_string(row, "key")),
                 .counts = {json_get_int(row, "jobs"), json_get_int(row, "total"), json_get_int(row, "done"),
                            json_get_int(row, "failed"), json_get_int(row, "not_run")},
                 .wait_seconds = json_get_figure(row, "wait_seconds"),
                 .touched_at = now};
    run->folder = schedule->runs_folder ? arena_printf(arena, "%s/%" PRId64, schedule->runs_folder, run->id) : NULL;
    while (run->state < RUN_RUNNING && !text_equal(json_get_text(row, "state"), state_names[run->state]))
        run->state++;
    take_stop(run, row);
    VEC_PUSH(NULL, schedule->runs, run);
    return run;
}

static void free_run(Run *run)
{
    json_decref(run->previews);
    arena_free(run->arena);
}

static void load_queues(Schedule *schedule, Run *run, double expires_at)
{
    json_t *rows = queue_list(schedule->db, run->id);

    JSON_FOR_EACH (row, rows) {
        Queue *queue =
            add_queue(run, json_get_int(row, "id"), json_object_get(row, "needs"), json_get_bool(row, "probe"));
        json_t *leased = queue_list_leased(schedule->db, queue->id);
        queue->waiting = json_get_int(row, "waiting") + (int64_t)json_array_size(leased);
        JSON_FOR_EACH (job, leased)
            leases_add(schedule,
                       (Lease){json_get_int(job, "job"), json_get_int(job, "tasks"), queue, NULL, expires_at});
        json_decref(leased);
    }
    json_decref(rows);
}

void schedule_load(Schedule *schedule, double now, double lease_seconds)
{
    json_t *rows = store_unfinished_runs(schedule->db);

    JSON_FOR_EACH (row, rows) {
        bool is_private = json_get_bool(row, "private");
        if (is_private ? !db_claim_run(schedule->db, json_get_int(row, "run")) : schedule->is_private)
            continue;
        /* Its owner may have finished it and gone between the listing and the claim. */
        json_t *fresh = store_run(schedule->db, json_get_int(row, "run"));
        json_object_update(row, fresh);
        json_decref(fresh);
        if (json_get_text(row, "finished_at"))
            continue;
        Run *run = add_run(schedule, row, now);
        load_queues(schedule, run, now + lease_seconds);
        if (is_private)
            schedule_stop_run(schedule, run, false, "the command that ran it was killed");
    }
    json_decref(rows);
}

void schedule_clear(Schedule *schedule)
{
    VEC_FOR_EACH (run, schedule->runs)
        free_run(*run);
    VEC_FREE(schedule->runs);
    VEC_FREE(schedule->leases);
}

static Run *take_on_run(Schedule *schedule, int64_t id, double now)
{
    json_t *rows = schedule_find_run(schedule, id) ? NULL : store_unfinished_runs(schedule->db);

    /* Claimed before the commit, so that nobody can see it unclaimed. */
    JSON_FOR_EACH (row, rows)
        if (json_get_int(row, "run") == id && (!schedule->is_private || db_claim_run(schedule->db, id)))
            add_run(schedule, row, now);
    json_decref(rows);
    return schedule_find_run(schedule, id);
}

Run *schedule_open_run(Schedule *schedule, const json_t *fields, double wait_seconds, double now)
{
    int64_t id = store_create_run(schedule->db, fields, wait_seconds, schedule->is_private);

    searches_set_settings(schedule->db, id, json_object_get(fields, "search"));
    return take_on_run(schedule, id, now);
}

Run *schedule_reopen_run(Schedule *schedule, int64_t id, double now)
{
    return searches_reopen(schedule->db, id, schedule->is_private) ? take_on_run(schedule, id, now) : NULL;
}

Run *schedule_find_run(const Schedule *schedule, int64_t id)
{
    VEC_FOR_EACH (run, schedule->runs)
        if ((*run)->id == id)
            return *run;
    return NULL;
}

Queue *schedule_find_queue(const Schedule *schedule, int64_t id)
{
    VEC_FOR_EACH (run, schedule->runs)
        VEC_FOR_EACH (queue, (*run)->queues)
            if ((*queue)->id == id)
                return *queue;
    return NULL;
}

void schedule_add_job(Schedule *schedule, Run *run, json_t *job)
{
    const json_t *needs = json_object_get(job, "needs");
    bool probe = json_get_bool(json_object_get(job, "options"), "probe");
    json_t *tasks = json_incref(json_object_get(job, "tasks"));
    Hash kind = queue_kind(needs, probe);
    Queue *queue = NULL;

    VEC_FOR_EACH (known, run->queues)
        if (strcmp((*known)->kind.hex, kind.hex) == 0)
            queue = *known;
    if (!queue)
        queue = add_queue(run, queue_create(schedule->db, run->id, needs, probe), needs, probe);
    if (probe && !schedule_has_jobs(run, true))
        json_object_clear(run->previews);
    json_object_del(job, "tasks");
    queue_add_job(schedule->db, queue->id, job, tasks);
    queue->waiting++;
    run->counts.jobs++;
    run->counts.total += probe ? 0 : (int64_t)json_array_size(tasks);
    run->changed = true;
    json_decref(tasks);
}

/* The choice is stored as an empty queue that names the model, so it holds after a restart. */
void schedule_settle_model(Schedule *schedule, const Queue *queue, const Offer *offer)
{
    VEC_FOR_EACH (gpu, offer->gpus) {
        if (queue->needs.model || !gpu_meets(offer, gpu, &queue->needs))
            continue;
        Needs settled = queue->needs;
        settled.model = gpu->name;
        settled.sm_count = gpu->sm_count;
        json_t *needs = record_encode(&needs_record, &settled);
        add_queue(queue->run, queue_create(schedule->db, queue->run->id, needs, false), needs, false);
        json_decref(needs);
    }
}

void schedule_stop_run(Schedule *schedule, Run *run, bool rejected, const char *message)
{
    if (run->stop_message)
        return;
    store_stop_run(schedule->db, run->id, rejected ? "rejected" : "cancelled", message);
    run->stop_message = arena_strdup(run->arena, message);
    run->rejected = rejected;
}

void schedule_read_stops(Schedule *schedule)
{
    VEC_FOR_EACH (run, schedule->runs) {
        json_t *row = store_run(schedule->db, (*run)->id);
        take_stop(*run, row);
        json_decref(row);
    }
}

static void store(Schedule *schedule, Run *run, const json_t *task, json_t *result)
{
    Status status = STATUS_NOT_RUN;

    status_parse(json_get_text(result, "status"), &status);
    store_add_result(schedule->db, run->id, task, result);
    schedule->results[status]++;
    run->counts.done++;
    run->counts.failed += status_is_failure(status) && !json_get_bool(result, "expected");
    run->counts.not_run += status == STATUS_NOT_RUN;
    run->changed = true;
}

/* A check stores no result, so its counts and its one message say how it went. The first failure is the one to name. */
static void note_unchecked(Schedule *schedule, Run *run, const char *case_name, const json_t *json)
{
    Result result = result_from_json(json);
    bool failed = result_failed(&result) && result.status != STATUS_OVER_LIMIT;
    Error note;

    error_input(&note, "the case '%s' could not be checked against its kernel: %s", case_name,
                json_get_string(json, "message"));
    store_note_run(schedule->db, run->id, note.text, failed && !run->counts.failed);
    run->counts.failed += failed;
    run->counts.not_run += result.status == STATUS_NOT_RUN;
    run->changed = true;
}

/* A search's probes that are no check of its arguments, which have negative positions. */
static void keep_preview(Run *run, const json_t *task, json_t *result)
{
    run->previews = run->previews ? run->previews : json_object();
    json_object_set(run->previews, json_get_string(task, "variant"), result);
}

static void note_warning(Schedule *schedule, const Run *run, const char *case_name, const char *warning)
{
    Error note;

    error_input(&note, "%s: %s", case_name, warning);
    store_note_run(schedule->db, run->id, note.text, false);
}

static void drop_task(Run *run)
{
    run->counts.total--;
    run->changed = true;
}

void schedule_record(Schedule *schedule, int64_t job, int64_t position, const json_t *task, json_t *result)
{
    Queue *queue = schedule_find_queue(schedule, json_get_int(task, "queue"));

    queue->set_back_at = 0;
    if (!queue->probe && text_equal(json_get_text(task, "entry"), EVERY_KERNEL) &&
        scouts_follow(schedule, queue->run, job, position, result))
        drop_task(queue->run);
    else if (!queue->probe)
        store(schedule, queue->run, task, result);
    else if (position >= 0 && queue->run->is_search)
        keep_preview(queue->run, task, result);
    else if (json_get_bool(result, "rejects_run"))
        schedule_stop_run(schedule, queue->run, true, json_get_string(result, "message"));
    else if (queue->run->only_checks && !text_equal(json_get_text(result, "status"), status_name(STATUS_COMPILED)))
        note_unchecked(schedule, queue->run, json_get_string(task, "case"), result);
    else if (queue->run->only_checks && json_get_text(result, "warning"))
        note_warning(schedule, queue->run, json_get_string(task, "case"), json_get_string(result, "warning"));
    bool was_last = queue_finish_task(schedule->db, job, position);
    if (json_get_bool(task, "leased"))
        leases_count_task(schedule, job, was_last);
    else
        queue->waiting -= was_last;
}

/* Gives how many tasks it ended. */
static size_t end_job(Schedule *schedule, Queue *queue, const char *why)
{
    int64_t job = queue_next_job(schedule->db, queue->id);
    json_t *tasks = queue_tasks(schedule->db, job);
    size_t count = json_array_size(tasks);

    JSON_FOR_EACH (task, tasks) {
        json_t *result = json_pack("{sssoso}", "status", status_name(STATUS_NOT_RUN), "message", json_text(why),
                                   "toolchain", json_text(queue->needs.toolchain));
        if (!queue->probe && queue->run->is_search && queue->run->stop_message)
            drop_task(queue->run);
        else if (!queue->probe && !queue->run->rejected)
            store(schedule, queue->run, task, result);
        else if (queue->run->only_checks)
            note_unchecked(schedule, queue->run, json_get_string(task, "case"), result);
        queue_finish_task(schedule->db, job, json_get_int(task, "position"));
        json_decref(result);
    }
    queue->waiting--;
    json_decref(tasks);
    return MAX(count, 1);
}

bool schedule_has_jobs(const Run *run, bool probes_only)
{
    VEC_FOR_EACH (queue, run->queues)
        if ((*queue)->waiting + (*queue)->leased > 0 && ((*queue)->probe || !probes_only))
            return true;
    return false;
}

/* Gives true once the run is over. */
static bool settle_run(Schedule *schedule, Run *run, size_t *budget)
{
    VEC_FOR_EACH (queue, run->queues) {
        const char *why = run->stop_message ? run->stop_message : (*queue)->given_up;
        while (why && (*queue)->waiting > 0 && *budget) {
            size_t ended = end_job(schedule, *queue, why);
            *budget -= MIN(*budget, ended);
        }
    }
    if (run->state == RUN_PROBING && !schedule_has_jobs(run, true)) {
        run->state = RUN_RUNNING;
        run->changed = true;
    }
    if (run->changed)
        store_update_run(schedule->db, run->id, state_names[run->state], &run->counts);
    run->changed = false;
    return ((run->state != RUN_OPEN && !run->is_search) || run->stop_message) && !schedule_has_jobs(run, false);
}

bool schedule_settle(Schedule *schedule)
{
    size_t budget = TASKS_ENDED_AT_ONCE;

    for (size_t i = schedule->runs.count; i-- > 0;) {
        Run *run = schedule->runs.items[i];
        if (!settle_run(schedule, run, &budget))
            continue;
        store_finish_run(schedule->db, run->id);
        queue_delete_all(schedule->db, run->id);
        log_info("run %" PRId64 " has ended: %" PRId64 " results, %" PRId64 " failed, %" PRId64 " not run", run->id,
                 run->counts.done, run->counts.failed, run->counts.not_run);
        VEC_REMOVE(schedule->runs, i);
        free_run(run);
        schedule->ended_runs++;
    }
    return budget == 0;
}
