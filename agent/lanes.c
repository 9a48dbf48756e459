#include "agent/lanes.h"

#include "agent/files.h"
#include "agent/health.h"
#include "agent/keys.h"
#include "agent/report.h"
#include "agent/run/order.h"
#include "agent/run/outcome.h"
#include "agent/timings.h"

#include <string.h>

/* A worker times each launch out by itself. This is for one that hangs elsewhere: a yardstick launches twice, a slow
 * kernel is timed four times, and filling the buffers takes a while. */
#define STEP_TIMEOUTS 8
#define STEP_SLACK_SECONDS 300.0

static bool holds_yardstick(const Lane *lane)
{
    return strcmp(lane->yardstick_key.hex, keys_of_yardstick(lane->job->yardstick).hex) == 0;
}

static void lose_yardstick(Job *job, Status status, const char *problem)
{
    job->yardstick_problem = problem;
    job->reference_failure = status;
}

/* A baseline's failure shows in its own result. A reference has none, so the variants that needed it fail for it. */
static void fail_for_reference(const Job *job, json_t *outcome)
{
    Status status = outcome_status(outcome);

    if (job->yardstick_problem && text_equal(job->yardstick_name, "reference") &&
        (status == STATUS_PASS || status == STATUS_UNCHECKED)) {
        outcome_set(outcome, job->reference_failure, "it cannot be checked: %s", job->yardstick_problem);
        if (job->reference_failure == STATUS_FAULT)
            outcome_set_fault(outcome, FAULT_UNKNOWN, 0);
    }
}

static void note_yardstick(Lane *lane, const json_t *outcome)
{
    Job *job = lane->job;
    Status status = outcome_status(outcome);

    if (status != STATUS_PASS && status != STATUS_UNCHECKED) {
        lose_yardstick(job, status,
                       arena_printf(job->arena, "the %s failed (%s: %s)", job->yardstick_name, status_name(status),
                                    json_get_string(outcome, "message")));
    } else if (json_get_text(outcome, "unstable")) {
        lose_yardstick(job, STATUS_WRONG, arena_strdup(job->arena, json_get_text(outcome, "unstable")));
    } else {
        lane->yardstick_key = keys_of_yardstick(job->yardstick);
        snprintf(lane->yardstick_warning, sizeof lane->yardstick_warning, "%s", json_get_string(outcome, "warning"));
        job->yardstick_warning = *lane->yardstick_warning ? lane->yardstick_warning : NULL;
    }
}

static void conclude(Agent *agent, Lane *lane, Task *task, json_t *outcome)
{
    Job *job = task->job;

    timings_share(agent, lane, task, outcome);
    if (task == job->yardstick)
        note_yardstick(lane, outcome);
    else
        fail_for_reference(job, outcome);
    if (task == job->baseline) {
        job->baseline_time_us = json_get_figure(outcome, "time_us");
        job->baseline = NULL;
    }
    report_outcome(agent, task, lane, outcome);
}

static void conclude_with(Agent *agent, Lane *lane, Task *task, Status status, const char *message)
{
    json_t *outcome = json_object();

    outcome_set(outcome, status, "%s", message);
    if (status == STATUS_FAULT)
        outcome_set_fault(outcome, FAULT_UNKNOWN, 0);
    conclude(agent, lane, task, outcome);
    json_decref(outcome);
}

/* Every worker of a GPU begins with a known-good kernel, so this is also where a GPU that a hang has hurt ends. */
static void fail_to_start(Agent *agent, Lane *lane, const char *cause, bool is_busy)
{
    worker_stop(&lane->worker);
    if (lane->gpu)
        health_set_aside(agent, lane, cause, is_busy);
    else if (++lane->failures >= MAX_STRIKES)
        agent->failed = !error_system(&agent->failure, "the simulator's worker cannot start: %s", cause);
}

static void poll_lane(Agent *agent, Lane *lane)
{
    Message reply = {0};
    Error cause = {.text = "it did not answer in time"};
    WorkerEvent event = worker_poll(&lane->worker, &reply, &cause);
    Task *task = lane->task;

    if (event == WORKER_QUIET)
        return;
    lane->task = NULL;
    if (lane->starting) {
        if (event != WORKER_REPLIED || json_get_text(reply.head, "error"))
            fail_to_start(agent, lane, reply.head ? json_get_string(reply.head, "error") : cause.text,
                          json_get_bool(reply.head, "busy"));
        else if (lane->gpu)
            health_restore(agent, lane);
        else
            lane->failures = 0;
    } else if (lane->gpu && json_get_text(reply.head, "host_error")) {
        health_set_aside(agent, lane, json_get_text(reply.head, "host_error"), json_get_bool(reply.head, "host_busy"));
    } else if (task && event == WORKER_REPLIED) {
        lane->failures = task->owed ? 0 : lane->failures;
        conclude(agent, lane, task, reply.head);
    } else if (task && event == WORKER_TIMED_OUT) {
        conclude_with(agent, lane, task, STATUS_TIMEOUT, "its worker stopped answering");
    } else if (task && ++task->strikes >= MAX_STRIKES) {
        conclude_with(
            agent, lane, task, STATUS_FAULT,
            arena_printf(task->job->arena, "the launch failed in %d workers in a row: %s", MAX_STRIKES, cause.text));
    }
    lane->starting = false;
    message_clear(&reply);
}

static void start_worker(Agent *agent, Lane *lane)
{
    Arena *arena = arena_new();
    WorkerSetup setup = {.role = WORKER_SIM};
    Error err;

    if (lane->gpu)
        setup = (WorkerSetup){.role = WORKER_GPU, .gpu_uuid = lane->gpu->uuid};
    setup.confinement =
        agent_confinement(arena, agent, arena_printf(arena, "sim-%td", lane - agent->lanes.items), NULL);
    lane->yardstick_key = (Hash){0};
    lane->starting = worker_start(&lane->worker, &setup, &err);
    if (!lane->starting)
        fail_to_start(agent, lane, err.text, false);
    arena_free(arena);
}

static bool has_lane(const Agent *agent, const GpuOffer *gpu)
{
    VEC_FOR_EACH (lane, agent->lanes)
        if (lane->gpu == gpu)
            return true;
    return false;
}

static void add_gpu_lanes(Agent *agent)
{
    VEC_FOR_EACH (gpu, agent->inventory.offer.gpus)
        if (gpu_is_known(gpu) && !has_lane(agent, gpu))
            VEC_PUSH(agent->arena, agent->lanes, (Lane){.gpu = gpu});
}

void lanes_open(Agent *agent)
{
    unsigned simulators = agent->inventory.offer.simulates ? agent->config->jobs : 0;

    agent->lanes.capacity = MAX_GPUS + simulators;
    agent->lanes.items = ARENA_ARRAY(agent->arena, Lane, agent->lanes.capacity);
    add_gpu_lanes(agent);
    agent->lanes.count += simulators;
}

void lanes_adopt(Agent *agent, Worker *lister)
{
    Lane *largest = NULL;

    VEC_FOR_EACH (lane, agent->lanes)
        if (lane->gpu && (!largest || lane->gpu->sm_count > largest->gpu->sm_count))
            largest = lane;
    if (!largest)
        return;
    largest->worker = *lister;
    *lister = (Worker){0};
    start_worker(agent, largest);
}

/* The simulator's lanes share the cores. */
static unsigned thread_share(const Agent *agent)
{
    unsigned simulating = 0;

    VEC_FOR_EACH (lane, agent->lanes)
        simulating += !lane->gpu && lane->job;
    return MAX(agent->config->jobs / MAX(simulating, 1), 1);
}

/* The twin's code follows the task's own. */
static void add_twin(const Task *twin, Order *order, Text *code)
{
    order->twin_problem = twin->failure;
    if (twin->state != TASK_BUILT)
        return;
    VEC_PUSH(twin->job->arena, order->twins, twin->build);
    order->twin_code_at = code->length;
    text_add_bytes(code, twin->back.body.data, twin->back.body.length);
}

static bool can_launch(const Task *task)
{
    return task->state == TASK_BUILT && (!task->owed || !task->twin || task->twin->state >= TASK_BUILT);
}

static void dispatch(Agent *agent, Lane *lane, Task *task)
{
    Job *job = task->job;
    bool is_yardstick = task == job->yardstick;
    Order order = {.variant = task->variant,
                   .build = task->build,
                   .arch = job->needs.arch,
                   .data_folder = job->folder,
                   .options = job->options,
                   .threads = thread_share(agent),
                   .is_yardstick = is_yardstick,
                   .yardstick =
                       is_yardstick || (job->yardstick && !job->yardstick_problem) ? job->yardstick_name : NULL,
                   .yardstick_problem = job->yardstick_problem,
                   .timed = (task->owed || task == job->baseline) && !timings_find(agent, lane, task),
                   .rival_us = task == job->baseline ? 0 : timings_fastest(agent, lane, job)};
    Text code = {0};

    text_add_bytes(&code, task->back.body.data, task->back.body.length);
    if (task->owed && task->twin)
        add_twin(task->twin, &order, &code);
    if (is_yardstick)
        lane->yardstick_key = (Hash){0};
    lane->task = task;
    worker_ask(&lane->worker, record_encode(&order_record, &order), &code,
               STEP_TIMEOUTS * job->options.timeout_seconds + STEP_SLACK_SECONDS);
    text_free(&code);
}

/* The task whose turn it is, which may not be built yet; or NULL. */
static Task *next_task(Lane *lane)
{
    Job *job = lane->job;

    if (job->yardstick && !job->yardstick_problem && job->yardstick->state == TASK_FAILED)
        lose_yardstick(job, job->yardstick->failed_as,
                       arena_printf(job->arena, "the %s failed (%s)", job->yardstick_name, job->yardstick->failure));
    if (job->yardstick && !job->yardstick_problem) {
        if (job->yardstick->owed || !holds_yardstick(lane))
            return job->yardstick;
        job->yardstick_warning = *lane->yardstick_warning ? lane->yardstick_warning : NULL;
    }
    if (job->baseline && job->baseline->state != TASK_FAILED)
        return job->baseline;
    VEC_FOR_EACH (task, job->tasks)
        if ((*task)->owed && can_launch(*task))
            return *task;
    return NULL;
}

/* A search times its baseline once, so its later jobs need not run that again. */
static void recall_baseline(const Agent *agent, const Lane *lane)
{
    Job *job = lane->job;
    const Task *baseline = job->baseline;
    const json_t *known =
        baseline && !baseline->owed && baseline->state == TASK_BUILT ? timings_find(agent, lane, baseline) : NULL;

    if (known) {
        job->baseline_time_us = json_get_figure(known, "time_us");
        job->baseline = NULL;
    }
}

static bool may_take(const Agent *agent, const Lane *lane, const Job *job)
{
    const Needs *needs = &job->needs;

    return job->owed && (!job->lane || job->lane == lane) &&
           (lane->gpu ? gpu_meets(&agent->inventory.offer, lane->gpu, needs) : needs->on == TARGET_SIM);
}

static void take_job(Lane *lane, Job *job)
{
    job->lane = lane;
    lane->job = job;
}

static bool has_built_task(const Job *job)
{
    VEC_FOR_EACH (task, job->tasks)
        if ((*task)->owed && (*task)->state == TASK_BUILT)
            return true;
    return false;
}

/* Then the worker has the other's buffers and wanted outputs already. */
static bool shares_yardstick(const Job *job, const Job *other)
{
    return job->yardstick && other->yardstick &&
           text_equal(keys_of_yardstick(job->yardstick).hex, keys_of_yardstick(other->yardstick).hex);
}

/* A GPU does not wait for one slow compile while a later job of the same case has work for it. */
static void choose_job(Agent *agent, Lane *lane)
{
    VEC_FOR_EACH (job, agent->jobs)
        if (!lane->job && may_take(agent, lane, *job))
            take_job(lane, *job);
    if (!lane->gpu || !lane->job || lane->worker.busy || has_built_task(lane->job))
        return;
    VEC_FOR_EACH (job, agent->jobs) {
        if (may_take(agent, lane, *job) && has_built_task(*job) && shares_yardstick(lane->job, *job)) {
            take_job(lane, *job);
            return;
        }
    }
}

static void advance_lane(Agent *agent, Lane *lane)
{
    Error err;

    if (lane->job && !lane->job->owed)
        lanes_leave(agent, lane->job);
    if (health_is_due(lane))
        start_worker(agent, lane);
    choose_job(agent, lane);
    if (!lane->job || lane->job->needs_release || lane->worker.busy)
        return;
    if (!lane->worker.pid) {
        start_worker(agent, lane);
        return;
    }
    recall_baseline(agent, lane);
    for (Task *task; (task = next_task(lane)) && can_launch(task);) {
        FilesState files = files_get_data(agent, task, &err);
        if (files == FILES_READY)
            dispatch(agent, lane, task);
        if (files != FILES_FAILED)
            return;
        report_failure(agent, task, STATUS_NOT_RUN, err.text);
    }
}

void lanes_advance(Agent *agent)
{
    timings_trim(agent);
    if (health_look_for_gpus(agent))
        add_gpu_lanes(agent);
    VEC_FOR_EACH (lane, agent->lanes) {
        poll_lane(agent, lane);
        advance_lane(agent, lane);
    }
}

void lanes_leave(Agent *agent, const Job *job)
{
    VEC_FOR_EACH (lane, agent->lanes) {
        if (lane->job != job)
            continue;
        if (lane->task)
            worker_stop(&lane->worker);
        lane->task = NULL;
        lane->job = NULL;
    }
}
