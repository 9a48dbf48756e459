#include "agent/builder.h"

#include "agent/files.h"
#include "agent/keys.h"
#include "agent/precheck.h"
#include "agent/reads.h"
#include "agent/report.h"
#include "agent/run/outcome.h"
#include "agent/triton_launch.h"
#include "agent/worker/compile.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/net/blobs.h"

#include <string.h>

enum { MOST_ANSWERS = 4096 };

static bool same_key(const Hash *a, const Hash *b)
{
    return strcmp(a->hex, b->hex) == 0;
}

static double compile_limit(const Job *job)
{
    return MAX(job->options.timeout_seconds, job->options.compile_seconds);
}

static bool is_triton(const Task *task)
{
    return source_is_triton(task->variant.files.items[0].path);
}

static Stage next_stage(const Task *task)
{
    if (task->optimised.head)
        return STAGE_ASSEMBLE;
    return !task->front.head                           ? STAGE_FRONT
           : task->variant.backend == BACKEND_EMBEDDED ? STAGE_OPTIMISE
                                                       : STAGE_ASSEMBLE;
}

/* The reply that the next stage starts from. */
static const Message *latest_reply(const Task *task)
{
    return task->optimised.head ? &task->optimised : &task->front;
}

/* The stage still to come that has this key, or STAGE_COUNT. */
static Stage stage_with_key(const Task *task, const Hash *key)
{
    Stage stage = next_stage(task);

    while (stage < STAGE_COUNT && !same_key(key, &task->keys[stage]))
        stage++;
    return stage;
}

static bool load_cached(Agent *agent, const Hash *key, Message *message)
{
    if (blobs_has(agent->home.store, key->hex) && message_load(blobs_path(agent->home.store, key->hex).text, message) &&
        !reads_are_unchanged(json_object_get(message->head, "reads")))
        message_clear(message);
    return message->head != NULL;
}

static void check_launches(Agent *agent, Task *task)
{
    Job *job = task->job;
    Error err;
    bool is_shaped = triton_shape_launches(job->arena, &task->back.body, &task->variant, &err);

    if (is_shaped && !precheck_signature(&task->variant, &task->build, &err))
        report_bad_suite(agent, task, STATUS_LAUNCH_ERROR, err.text);
    else if (!is_shaped || !precheck_launch(&task->variant, &task->build, job->needs.arch, &err))
        report_failure(agent, task, STATUS_LAUNCH_ERROR, err.text);
    else
        task->state = TASK_BUILT;
}

/* Checks a finished build against the suite and the architecture. */
static void accept_build(Agent *agent, Task *task)
{
    Job *job = task->job;
    Error err;

    message_clear(&task->front);
    text_free(&task->optimised.body);
    if (text_equal(task->variant.entry, EVERY_KERNEL)) {
        report_kernels(agent, task);
    } else if (!record_decode(job->arena, &build_record, task->back.head, &task->build, &err) ||
               task->build.ptx_bytes >= task->back.body.length ||
               !build_has_entries(&task->build, variant_entries(job->arena, &task->variant))) {
        task->build = (Build){0};
        report_failure(agent, task, STATUS_NOT_RUN, "a compile worker's reply made no sense");
    } else {
        check_launches(agent, task);
    }
    if (task->state == TASK_BUILT && job->needs.on == TARGET_NONE) {
        json_t *outcome = json_pack("{ss}", "status", status_name(STATUS_COMPILED));
        report_outcome(agent, task, NULL, outcome);
        json_decref(outcome);
    }
}

/* Takes the last stage from the cache, if its key is known by now. */
static void catch_up(Agent *agent, Task *task)
{
    if (task->optimised.head)
        keys_follow_optimised(task);
    if (*task->keys[STAGE_ASSEMBLE].hex && load_cached(agent, &task->keys[STAGE_ASSEMBLE], &task->back))
        accept_build(agent, task);
}

/* A sweep over toolchains and architectures has pairs that do not exist. A run for a GPU has then tested nothing. */
static void refuse_arch(Agent *agent, Task *task)
{
    const Job *job = task->job;
    bool is_for_gpu = job->needs.on == TARGET_GPU || job->needs.model;

    report_failure(
        agent, task, is_for_gpu ? STATUS_NOT_RUN : STATUS_SKIPPED,
        arena_printf(job->arena, "the toolchain %s lacks %s%s", job->toolchain.offer.name, job->needs.arch,
                     is_for_gpu ? ", which this run's GPU needs; name one that has it with --toolchain" : ""));
}

/* Reports the task if it cannot go on. */
static bool admit_triton(Agent *agent, Task *task)
{
    Error err;
    Status status = triton_admit(&task->variant, &err);

    if (status == STATUS_PASS &&
        !(task->triton = triton_find(agent->arena, agent->config, &task->job->toolchain, &agent->tritons, &err)))
        status = STATUS_NOT_RUN;
    if (status != STATUS_PASS) {
        task->front_end = "triton";
        report_failure(agent, task, status, err.text);
    }
    return status == STATUS_PASS;
}

static void admit(Agent *agent, Task *task)
{
    Job *job = task->job;
    StageFlags flags;
    Error err;

    if (!archs_include(task->variant.archs, job->needs.arch)) {
        report_failure(agent, task, STATUS_SKIPPED,
                       arena_printf(job->arena, "its archs are %s, and this run is for %s",
                                    strings_join(job->arena, task->variant.archs, ", "), job->needs.arch));
    } else if (!toolchain_knows_arch(&job->toolchain.offer, job->needs.arch)) {
        refuse_arch(agent, task);
    } else if (!flags_route(job->arena, task->variant.flags, agent->config->allow_flags, &flags, &err)) {
        report_failure(agent, task, STATUS_COMPILE_ERROR, err.text);
    } else if (!is_triton(task) || admit_triton(agent, task)) {
        Hash builder = task->triton ? triton_key(task->triton, &task->variant, &agent->own_build) : agent->own_build;
        keys_compute(task, &flags, &builder);
        task->state = TASK_QUEUED;
        if (task->variant.backend == BACKEND_EMBEDDED)
            load_cached(agent, &task->keys[STAGE_OPTIMISE], &task->optimised);
        catch_up(agent, task);
    }
}

static void refuse(Agent *agent, Task *task, const json_t *reply)
{
    const char *message = json_get_string(reply, "message"), *missing = json_get_text(reply, "missing");
    unsigned line = task->variant.entry_line;
    Error err;

    task->front_end =
        json_get_text(reply, "front_end") ? arena_strdup(task->job->arena, json_get_text(reply, "front_end")) : NULL;
    if (!missing) {
        report_failure(agent, task, STATUS_COMPILE_ERROR, message);
        return;
    }
    VEC_FOR_EACH (step, task->variant.launch.steps)
        if (text_equal(step->entry, missing))
            line = step->line;
    VEC_FOR_EACH (global, task->variant.launch.globals)
        if (text_equal(global->name, missing))
            line = global->line;
    error_at(&err, task->variant.suite_file, line, "%s", message);
    report_bad_suite(agent, task, STATUS_COMPILE_ERROR, err.text);
}

static void deliver(Agent *agent, Task *task, const Hash *key, const Message *reply)
{
    Stage stage = task->state == TASK_QUEUED ? stage_with_key(task, key) : STAGE_COUNT;
    Message *kept = stage == STAGE_FRONT ? &task->front : stage == STAGE_OPTIMISE ? &task->optimised : &task->back;

    if (stage == STAGE_COUNT)
        return;
    if (outcome_status(reply->head) != STATUS_PASS) {
        refuse(agent, task, reply->head);
        return;
    }
    kept->head = json_incref(reply->head);
    text_add_bytes(&kept->body, reply->body.data, reply->body.length);
    if (stage == STAGE_ASSEMBLE)
        accept_build(agent, task);
    else
        catch_up(agent, task);
}

/* Adds what the embedded backend has learnt to what was known. Losing it costs only time. */
static void keep_answers(Agent *agent, const Task *task, json_t *reply)
{
    json_t *answers = json_object_get(reply, "answers");
    Message known = {0};
    Error unused;
    bool is_news = !load_cached(agent, &task->answers_key, &known) || json_object_size(answers);

    json_set_bool(reply, "is_news", is_news);
    if (known.head && json_object_size(known.head) < MOST_ANSWERS)
        json_object_update(answers, known.head);
    if (answers && is_news)
        message_save(blobs_path(agent->home.store, task->answers_key.hex).text, &(Message){.head = answers}, &unused);
    json_object_del(reply, "answers");
    message_clear(&known);
}

/* A failure is not cached: its cause may lie outside the key. The tasks that wait for it now do share it. */
static void take_step(Agent *agent, Task *task, Stage stage, Message *reply)
{
    static const char *const from_front[] = {"front_ms", "warnings", "instance_symbols", "front_end", "reads"};
    const Hash *key = &task->keys[stage];
    Error err;

    json_set_text(reply->head, "run_key", task->job->run_key);
    if (stage == STAGE_FRONT)
        json_set_figure(reply->head, "front_ms", json_get_figure(reply->head, "ms"));
    for (size_t i = 0; stage != STAGE_FRONT && i < COUNT_OF(from_front); i++)
        json_object_set(reply->head, from_front[i], json_object_get(latest_reply(task)->head, from_front[i]));
    if (stage == STAGE_OPTIMISE)
        keep_answers(agent, task, reply->head);
    if (outcome_status(reply->head) == STATUS_PASS &&
        !message_save(blobs_path(agent->home.store, key->hex).text, reply, &err))
        log_warning("a build was not cached: %s", err.text);
    agent->stored_bytes += reply->body.length;
    VEC_FOR_EACH (job, agent->jobs)
        VEC_FOR_EACH (waiting, (*job)->tasks)
            deliver(agent, *waiting, key, reply);
}

static void strike(Agent *agent, Task *task, Status status, const char *cause)
{
    if (++task->strikes == MAX_STRIKES)
        report_failure(
            agent, task, status,
            arena_printf(task->job->arena, "the compile failed in %d workers in a row: %s", MAX_STRIKES, cause));
}

static void poll_bench(Agent *agent, Bench *bench)
{
    Message reply = {0};
    Error cause;
    WorkerEvent event = worker_poll(&bench->worker, &reply, &cause);
    Task *task = event == WORKER_QUIET ? NULL : bench->task;

    if (task) {
        bench->task = NULL;
        task->state = TASK_QUEUED;
    }
    if (task && json_get_text(reply.head, "error")) {
        worker_stop(&bench->worker);
        strike(agent, task, STATUS_NOT_RUN, json_get_text(reply.head, "error"));
    } else if (task && event == WORKER_LOST) {
        strike(agent, task, bench->starting ? STATUS_NOT_RUN : STATUS_COMPILE_ERROR, cause.text);
    } else if (task && event == WORKER_TIMED_OUT) {
        report_failure(agent, task, STATUS_TIMEOUT,
                       arena_printf(task->job->arena, "the compile did not finish within %g s; raise --timeout",
                                    compile_limit(task->job)));
    } else if (task && !bench->starting) {
        take_step(agent, task, bench->stage, &reply);
    }
    message_clear(&reply);
}

static bool has_toolchain(const Bench *bench)
{
    return bench->worker.pid && !bench->worker.is_blank;
}

/* A Triton source is a program. So its worker serves no CUDA source and, where it may be a stranger's, no other source
 * at all. */
static Hash tools_of(const Agent *agent, const Task *task)
{
    char all[3 * sizeof(Hash)];

    snprintf(all, sizeof all, "%s%s%s", task->job->toolchain.stamp, task->triton ? task->triton->stamp.hex : "",
             task->triton && !agent->config->is_private ? files_hash_sources(task).hex : "");
    return hash_string(all);
}

/* Best is one whose worker has the task's tools loaded; then one with none. */
static Bench *free_bench(Agent *agent, const Task *task)
{
    Bench *best = NULL;

    VEC_FOR_EACH (bench, agent->benches) {
        if (!bench->task && bench->worker.pid && text_equal(bench->toolchain.hex, tools_of(agent, task).hex))
            return bench;
        if (!bench->task && (!best || (has_toolchain(best) && !has_toolchain(bench))))
            best = bench;
    }
    return best;
}

static const char *worker_name(const Agent *agent, Arena *arena, const Bench *bench, const Task *task)
{
    return arena_printf(arena, "%s-%td", task->triton ? "triton" : "compile", bench - agent->benches.items);
}

/* Where a stranger's program has its own sources, since it may not read the folder of all the jobs; or NULL. */
static const char *cell_of(const Agent *agent, Arena *arena, const Bench *bench, const Task *task)
{
    return task->triton && !agent->config->is_private
               ? arena_printf(arena, "%s/%s-sources", agent->home.scratch, worker_name(agent, arena, bench, task))
               : NULL;
}

static const char *source_folder(const Agent *agent, Arena *arena, const Bench *bench, const Task *task)
{
    return files_source_folder(arena, cell_of(agent, arena, bench, task) ?: task->job->folder, task);
}

static bool start_worker(Agent *agent, Arena *arena, Bench *bench, const Task *task, Error *err)
{
    const char *name = worker_name(agent, arena, bench, task), *cell = cell_of(agent, arena, bench, task);

    if (cell) {
        /* Nothing of the last source may be left: no process, and no file. */
        if (has_toolchain(bench))
            worker_stop(&bench->worker);
        folder_remove(path_join(arena, agent->home.scratch, name));
        folder_remove(cell);
        if (!files_link_sources(task, cell, err))
            return false;
    }
    WorkerSetup setup = {.role = WORKER_COMPILE,
                         .confinement =
                             agent_confinement_to(arena, agent, name, cell ?: agent->home.jobs, &task->job->toolchain)};
    for (size_t i = 0; task->triton && i < task->triton->readable.count; i++)
        VEC_PUSH(arena, setup.confinement.readable, task->triton->readable.items[i]);
    bench->toolchain = tools_of(agent, task);
    return worker_start(&bench->worker, &setup, err);
}

static void ask_for_step(Agent *agent, Arena *arena, Bench *bench, const Task *task)
{
    const Job *job = task->job;
    CompileOrder order = {.toolchain = job->toolchain,
                          .variant = task->variant,
                          .arch = triton_target(arena, &task->front.body, job->needs.arch),
                          .allow_flags = agent->config->allow_flags,
                          .folder = source_folder(agent, arena, bench, task),
                          .stage = next_stage(task)};
    Message answers = {0};

    order.toolchain.ptxas = triton_ptxas(arena, &task->front.body, &job->toolchain);
    JSON_FOR_EACH (symbol, json_object_get(latest_reply(task)->head, "instance_symbols"))
        VEC_PUSH(arena, order.instance_symbols, json_string_value(symbol));
    json_t *head = task->triton && order.stage == STAGE_FRONT
                       ? triton_request(task->triton, &job->toolchain, &task->variant, order.folder, order.arch)
                       : record_encode(&compile_order_record, &order);
    if (order.stage == STAGE_OPTIMISE && load_cached(agent, &task->answers_key, &answers))
        json_object_set(head, "answers", answers.head);
    worker_ask(&bench->worker, head, &latest_reply(task)->body, compile_limit(job));
    message_clear(&answers);
}

static void dispatch(Agent *agent, Bench *bench, Task *task)
{
    Arena *arena = arena_new();
    Error err;

    bench->starting = !bench->worker.pid || !text_equal(bench->toolchain.hex, tools_of(agent, task).hex);
    if (!bench->starting)
        ask_for_step(agent, arena, bench, task);
    if (!bench->starting || start_worker(agent, arena, bench, task, &err)) {
        bench->task = task;
        bench->stage = next_stage(task);
        task->state = TASK_COMPILING;
    } else {
        strike(agent, task, STATUS_NOT_RUN, err.text);
    }
    arena_free(arena);
}

/* The first to optimise a PTX asks what all the others would, so they wait for its answers. */
static bool is_under_way(const Agent *agent, const Task *task)
{
    VEC_FOR_EACH (bench, agent->benches) {
        if (!bench->task)
            continue;
        if (stage_with_key(task, &bench->task->keys[bench->stage]) < STAGE_COUNT)
            return true;
        if (bench->stage == STAGE_OPTIMISE && next_stage(task) == STAGE_OPTIMISE &&
            same_key(&bench->task->answers_key, &task->answers_key) &&
            !blobs_has(agent->home.store, task->answers_key.hex))
            return true;
    }
    return false;
}

static void advance_task(Agent *agent, Task *task)
{
    Error err;

    if (task->state == TASK_NEW)
        admit(agent, task);
    Bench *bench = task->state == TASK_QUEUED ? free_bench(agent, task) : NULL;
    if (!bench || is_under_way(agent, task))
        return;
    FilesState files = files_get_sources(agent, task, &err);
    if (files == FILES_FAILED)
        report_failure(agent, task, STATUS_NOT_RUN, err.text);
    if (files != FILES_READY)
        return;
    if (next_stage(task) == STAGE_FRONT && load_cached(agent, &task->keys[STAGE_FRONT], &task->front) &&
        is_under_way(agent, task))
        return;
    /* A search has no use for the registers of what cannot be launched, and such code is the slowest to assemble. */
    if (task->job->options.stops_early &&
        !precheck_shared(triton_shared_bytes(&task->front.body), task->job->needs.arch, &err)) {
        report_failure(agent, task, STATUS_LAUNCH_ERROR, err.text);
        return;
    }
    dispatch(agent, bench, task);
}

void builder_advance(Agent *agent)
{
    VEC_FOR_EACH (bench, agent->benches)
        poll_bench(agent, bench);
    VEC_FOR_EACH (job, agent->jobs)
        VEC_FOR_EACH (task, (*job)->tasks)
            advance_task(agent, *task);
}

void builder_leave(Agent *agent, const Job *job)
{
    VEC_FOR_EACH (bench, agent->benches) {
        if (bench->task && bench->task->job == job) {
            worker_stop(&bench->worker);
            bench->task = NULL;
        }
    }
}
