#include "agent/counter.h"

#include "agent/files.h"
#include "agent/run/order.h"
#include "agent/run/rates.h"
#include "common/net/blobs.h"

#define COUNT_SECONDS 2.0
#define SLACK_SECONDS 8.0 /* to read the code and the data */

static bool needs_count(const Task *task)
{
    const Job *job = task->job;
    const Launch *launch = &task->variant.launch;

    return job->needs.on == TARGET_GPU && !job->options.probe && !job->options.no_estimate &&
           !job->options.drops_code && !(launch->bytes.is_given && launch->flops.is_given);
}

/* The bytes of its outputs, since scratch buffers follow the params; with no output, those of all its buffers. */
static uint64_t size_of(const Launch *launch)
{
    uint64_t outputs = 0, all = 0;
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++) {
        all += arg->count ? arg_bytes(arg) : 0;
        outputs += arg->output ? arg_bytes(arg) : 0;
    }
    return outputs ?: all;
}

/* A case's variants of one size, and all those of a search, are ways to do one piece of work. */
static Task *exemplar_of(Task *task)
{
    const Job *job = task->job;
    bool does_the_same =
        job->options.times_code_once || size_of(&task->variant.launch) == size_of(&job->exemplar->variant.launch);

    return does_the_same && job->exemplar->state != TASK_FAILED ? job->exemplar : task;
}

static Hash key_of_work(const Task *task)
{
    json_t *parts = json_pack("[ssso]", "work", task->keys[STAGE_FRONT].hex, task->build.symbol,
                              record_encode(&launch_record, &task->variant.launch));
    Hash key = json_hash(parts);

    json_decref(parts);
    return key;
}

/* A count may fail only because the machine was busy, so the next run tries again. */
static Hash key_of_failure(const Task *task)
{
    return hash_string(arena_printf(task->job->arena, "%s %s", task->work_key.hex, task->job->run_key));
}

static bool recall(const Agent *agent, Task *task, Hash key)
{
    return blobs_has(agent->home.store, key.hex) &&
           message_load(blobs_path(agent->home.store, key.hex).text, &task->work);
}

static void conclude(Agent *agent, Counter *counter, json_t *counted)
{
    Task *task = counter->task;
    Hash key = json_object_get(counted, "bytes") ? task->work_key : key_of_failure(task);
    Error unused;

    task->work.head = counted ? json_incref(counted) : json_object();
    message_save(blobs_path(agent->home.store, key.hex).text, &task->work, &unused);
    counter->task = NULL;
}

static void ask(Counter *counter)
{
    const Task *task = counter->task;
    Order order = {.variant = task->variant,
                   .build = task->build,
                   .arch = task->job->needs.arch,
                   .data_folder = task->job->folder,
                   .options = task->job->options,
                   .threads = 1,
                   .only_counts = true};

    order.variant.full = order.variant.launch;
    order.options.timeout_seconds = COUNT_SECONDS;
    worker_ask(&counter->worker, record_encode(&order_record, &order), &task->back.body, COUNT_SECONDS + SLACK_SECONDS);
}

static void poll_counter(Agent *agent, Counter *counter)
{
    Message reply = {0};
    Error unused;
    WorkerEvent event = worker_poll(&counter->worker, &reply, &unused);
    bool has_started = counter->starting && event == WORKER_REPLIED && !json_get_text(reply.head, "error");

    if (event == WORKER_QUIET)
        return;
    if (counter->starting && !has_started)
        worker_stop(&counter->worker);
    counter->starting = false;
    if (has_started)
        ask(counter);
    else if (counter->task)
        conclude(agent, counter, reply.head);
    message_clear(&reply);
}

static void start(Agent *agent, Counter *counter, Task *task)
{
    Arena *arena = task->job->arena;
    const char *name = arena_printf(arena, "count-%td", counter - agent->counters.items);
    Error unused;

    counter->task = task;
    if (counter->worker.pid) {
        ask(counter);
        return;
    }
    WorkerSetup setup = {.role = WORKER_SIM, .confinement = agent_confinement(arena, agent, name, NULL)};
    counter->starting = worker_start(&counter->worker, &setup, &unused);
    if (!counter->starting)
        conclude(agent, counter, NULL);
}

/* Sets the task's `work`, now or later. */
static void seek_work(Agent *agent, Task *task)
{
    Counter *idle = NULL;
    Error unused;

    if (task->work.head || task->state != TASK_BUILT)
        return;
    if (!*task->work_key.hex)
        task->work_key = key_of_work(task);
    VEC_FOR_EACH (counter, agent->counters) {
        if (counter->task && text_equal(counter->task->work_key.hex, task->work_key.hex))
            return;
        idle = !idle && !counter->task ? counter : idle;
    }
    if (recall(agent, task, task->work_key) || !idle || recall(agent, task, key_of_failure(task)))
        return;
    FilesState files = files_get_data(agent, task, &unused);
    if (files == FILES_READY)
        start(agent, idle, task);
    else if (files == FILES_FAILED)
        task->work.head = json_object();
}

static void release(Agent *agent, Task *task, const json_t *counted)
{
    rates_complete(counted, json_object_get(task->held.head, "result"));
    outbox_add(agent->outbox, task->held, task->held_code_is_new);
    task->held = (Message){0};
    task->job->held--;
}

void counter_send_result(Agent *agent, Task *task, Message result, bool code_is_new)
{
    task->held = result;
    task->held_code_is_new = code_is_new;
    task->job->held++;
    if (!needs_count(task) || !json_object_get(json_object_get(result.head, "result"), "rates"))
        release(agent, task, NULL);
}

static void advance_task(Agent *agent, Task *task)
{
    if (!(task->held.head || (task->owed && task->state == TASK_BUILT)) || !needs_count(task))
        return;
    Task *exemplar = exemplar_of(task);
    seek_work(agent, exemplar);
    if (task->held.head && (exemplar->work.head || exemplar->state == TASK_FAILED))
        release(agent, task, exemplar->work.head);
}

void counter_advance(Agent *agent)
{
    VEC_FOR_EACH (counter, agent->counters)
        poll_counter(agent, counter);
    VEC_FOR_EACH (job, agent->jobs)
        for (size_t i = 0; (*job)->needs.on == TARGET_GPU && i < (*job)->tasks.count; i++)
            advance_task(agent, (*job)->tasks.items[i]);
}

void counter_give_up(Agent *agent, Job *job)
{
    VEC_FOR_EACH (task, job->tasks)
        if ((*task)->held.head)
            release(agent, *task, NULL);
}

void counter_leave(Agent *agent, const Job *job)
{
    VEC_FOR_EACH (counter, agent->counters) {
        if (counter->task && counter->task->job == job) {
            worker_stop(&counter->worker);
            *counter = (Counter){0};
        }
    }
}
