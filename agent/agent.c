#include "agent/agent.h"

#include "agent/builder.h"
#include "agent/counter.h"
#include "agent/files.h"
#include "agent/lanes.h"
#include "agent/pins.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/signals.h"
#include "common/data/status.h"
#include "common/net/blobs.h"

#include <sodium.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define TICK_SECONDS 0.25
#define CACHED_TASK_SECONDS 0.002 /* no compile is as quick */
#define IDLE_WORKER_SECONDS 60.0  /* then it gives back its memory, on the GPU too */
enum { TASKS_PER_CORE = 3, MAX_REMEMBERED_RUNS = 1000, TRIMS_PER_LIMIT = 16, MOST_WORKERS_AHEAD = 16 };
enum { MOST_COUNTERS = 8, MOST_JOBS_AWAITING_COUNTS = 32 };

/* The loop's own state, beside what it shares with the other parts. */
typedef struct {
    Agent agent;
    Join join;
    json_t *runs_seen;
    bool pulling, draining;
    bool is_racing; /* its last job came out of the cache */
    double busy_at;
} Loop;

static void remove_job(Agent *agent, size_t index)
{
    Job *job = agent->jobs.items[index];

    builder_leave(agent, job);
    lanes_leave(agent, job);
    counter_leave(agent, job);
    files_forget(agent, job);
    job_free(job);
    for (agent->jobs.count--; index < agent->jobs.count; index++)
        agent->jobs.items[index] = agent->jobs.items[index + 1];
}

static void drop_job(Agent *agent, int64_t id)
{
    for (size_t i = agent->jobs.count; i-- > 0;)
        if (agent->jobs.items[i]->id == id)
            remove_job(agent, i);
}

/* Once for each run, so that a toolchain that was replaced overnight needs no restart. */
static void refresh_toolchains(Loop *loop, const char *run_key)
{
    Agent *agent = &loop->agent;
    Error err;

    if (agent->config->is_private || json_object_get(loop->runs_seen, run_key))
        return;
    if (json_object_size(loop->runs_seen) == MAX_REMEMBERED_RUNS)
        json_object_clear(loop->runs_seen);
    json_set_bool(loop->runs_seen, run_key, true);
    agent->offer_changed = true;
    if (!inventory_read_toolchains(&agent->inventory, agent->config, agent->home.toolchains, &err))
        agent->failed = !error_system(&agent->failure, "a toolchain no longer works: %s", err.text);
}

/* Else it would come back to this agent, or go round the others, for ever. */
static void refuse_job(Agent *agent, const json_t *head, const char *why)
{
    JSON_FOR_EACH (position, json_object_get(head, "positions")) {
        json_t *result = protocol_head(MESSAGE_RESULT, "{sIsssIs{ssso}}", "job", (json_int_t)json_get_int(head, "job"),
                                       "key", json_get_string(head, "key"), "position", json_integer_value(position),
                                       "result", "status", status_name(STATUS_NOT_RUN), "message", json_text(why));
        outbox_add(agent->outbox, (Message){.head = result}, false);
    }
}

static void take_job(Loop *loop, const Message *message)
{
    const json_t *head = message->head;
    Agent *agent = &loop->agent;
    Error err;

    loop->pulling &= !json_get_bool(head, "last");
    drop_job(agent, json_get_int(head, "job"));
    Job *job = job_new(message, agent->home.jobs, &err);
    if (!job) {
        error_input(&err, "the agent cannot read the job: %s", err.text);
        refuse_job(agent, head, err.text);
        return;
    }
    refresh_toolchains(loop, job->run_key);
    const Toolchain *toolchain = job->needs.pin.key ? pins_toolchain(agent, &job->needs.pin)
                                                    : inventory_toolchain(&agent->inventory, job->needs.toolchain);
    if (toolchain)
        job_set_toolchain(job, toolchain);
    job->taken_at = clock_seconds();
    job->needs_release = !toolchain || loop->draining;
    VEC_PUSH(NULL, agent->jobs, job);
}

static void say_hello(Agent *agent)
{
    json_t *held = json_array();

    VEC_FOR_EACH (job, agent->jobs)
        json_array_append_new(held, json_integer((*job)->id));
    outbox_list_jobs(agent->outbox, held);
    link_send(agent->link,
              protocol_head(MESSAGE_HELLO, "{sisssososo}", "protocol", PROTOCOL_VERSION, "version", KFARM_VERSION,
                            "instance", json_text(agent->home.instance), "offer",
                            record_encode(&offer_record, &agent->inventory.offer), "jobs", held),
              NULL);
}

static void take_message(Loop *loop, const Message *message)
{
    MessageKind kind = protocol_kind(message->head);

    if (kind == MESSAGE_JOB)
        take_job(loop, message);
    else if (kind == MESSAGE_DROP)
        drop_job(&loop->agent, json_get_int(message->head, "job"));
    else if (kind == MESSAGE_CHUNK)
        files_take_chunk(&loop->agent, message);
    else if (kind == MESSAGE_ACK || kind == MESSAGE_NEED_CODE)
        outbox_answer(loop->agent.outbox, message->head);
}

/* A command's first jobs are a moment away, and a GPU will wait for their compiles. */
static void spawn_ahead(Agent *agent)
{
    Error unused;

    if (!agent->config->is_private || !agent->inventory.offer.gpus.count)
        return;
    for (size_t i = 0; i < MIN(agent->benches.count, MOST_WORKERS_AHEAD); i++)
        if (!agent->benches.items[i].worker.pid)
            worker_spawn(&agent->benches.items[i].worker, &unused);
}

static void listen_to_coordinator(Loop *loop)
{
    Agent *agent = &loop->agent;
    Message message;

    for (LinkEvent event;
         !agent->failed && (event = link_poll(agent->link, &message, &agent->failure)) != LINK_NOTHING;) {
        if (event == LINK_OPENED) {
            say_hello(agent);
        } else if (event == LINK_WELCOMED) {
            loop->pulling = false;
            outbox_new_session(agent->outbox);
            files_forget(agent, NULL);
            spawn_ahead(agent);
        } else if (event == LINK_MESSAGE) {
            take_message(loop, &message);
        } else {
            agent->failed = true;
        }
        message_clear(&message);
    }
}

/* Results go before a release, and the new offer too, lest the same job come straight back. */
static void settle_jobs(Loop *loop)
{
    Agent *agent = &loop->agent;

    outbox_flush(agent->outbox, agent->link);
    if (agent->offer_changed && link_is_up(agent->link)) {
        link_send(agent->link,
                  protocol_head(MESSAGE_OFFER, "{so}", "offer", record_encode(&offer_record, &agent->inventory.offer)),
                  NULL);
        agent->offer_changed = false;
    }
    for (size_t i = agent->jobs.count; i-- > 0;) {
        Job *job = agent->jobs.items[i];
        bool give_back = job->owed && (job->needs_release || !offer_meets(&agent->inventory.offer, &job->needs));
        if (give_back) {
            counter_give_up(agent, job);
            outbox_flush(agent->outbox, agent->link);
            link_send(
                agent->link,
                protocol_head(MESSAGE_RELEASE, "{sIsb}", "job", (json_int_t)job->id, "lost_gpu", job->lost_its_gpu),
                NULL);
        }
        if (!job->owed)
            loop->is_racing = job->needs.on == TARGET_NONE &&
                              clock_seconds() - job->taken_at < CACHED_TASK_SECONDS * (double)job->tasks.count;
        if (give_back || (!job->owed && !job->held))
            remove_job(agent, i);
    }
}

/* Enough to keep every core compiling and every lane fed, and no more: what it holds, no other agent can take. */
static void pull_if_hungry(Loop *loop)
{
    Agent *agent = &loop->agent;
    size_t owed = 0, launching = 0, active = 0, appetite = TASKS_PER_CORE * (size_t)agent->config->jobs;
    size_t gpus = agent->inventory.offer.gpus.count;

    if (loop->pulling || loop->draining || !link_is_up(agent->link))
        return;
    VEC_FOR_EACH (job, agent->jobs) {
        owed += (*job)->owed;
        active += (*job)->owed > 0;
        launching += (*job)->owed && (*job)->needs.on == TARGET_GPU;
    }
    bool lane_may_idle = gpus ? launching <= gpus && active <= gpus + 1 : active < agent->lanes.count;
    /* Or it would wait for each job as long as it takes over it. */
    bool needs_spare = loop->is_racing && agent->jobs.count == 1;
    if ((owed >= appetite && !lane_may_idle && !needs_spare) || agent->jobs.count - active >= MOST_JOBS_AWAITING_COUNTS)
        return;
    loop->pulling = true;
    link_send(agent->link,
              protocol_head(MESSAGE_PULL, "{sI}", "variants", (json_int_t)(owed < appetite ? appetite - owed : 1)),
              NULL);
}

static void trim_store(Agent *agent)
{
    blobs_trim(agent->home.store, (uint64_t)(agent->config->cache_limit_gb * 1e9));
    agent->stored_bytes = 0;
}

static double bytes_between_trims(const Agent *agent)
{
    return agent->config->cache_limit_gb * 1e9 / TRIMS_PER_LIMIT;
}

/* Trimming reads the whole store, so agents that live for one small run share the cost by lot. */
static bool draws_last_trim(const Agent *agent)
{
    return (double)agent->stored_bytes > bytes_between_trims(agent) * ((double)randombytes_random() / UINT32_MAX);
}

/* Not while a file is on its way, or under a small limit it would be gone before its job saw it. */
static void tidy(Agent *agent)
{
    if (agent->stored_bytes > bytes_between_trims(agent) && !json_object_size(agent->fetches))
        trim_store(agent);
}

static void watch_worker(Worker *worker, bool needed, struct pollfd *fds, size_t *count)
{
    if (!needed && !worker->busy && clock_seconds() - worker->since > IDLE_WORKER_SECONDS)
        worker_stop(worker);
    if (worker->pid)
        fds[(*count)++] = worker_pollfd(worker);
}

static void wait_for_news(Agent *agent)
{
    struct pollfd *fds = memory_new(agent->benches.count + agent->lanes.count + agent->counters.count, sizeof *fds);
    size_t count = 0;

    VEC_FOR_EACH (bench, agent->benches)
        watch_worker(&bench->worker, false, fds, &count);
    VEC_FOR_EACH (lane, agent->lanes)
        watch_worker(&lane->worker, lane->job != NULL, fds, &count);
    VEC_FOR_EACH (counter, agent->counters)
        watch_worker(&counter->worker, false, fds, &count);
    link_wait(agent->link, fds, count, TICK_SECONDS);
    free(fds);
}

static bool is_computing(const Agent *agent)
{
    VEC_FOR_EACH (bench, agent->benches)
        if (bench->worker.busy)
            return true;
    VEC_FOR_EACH (lane, agent->lanes)
        if (lane->worker.busy)
            return true;
    VEC_FOR_EACH (counter, agent->counters)
        if (counter->worker.busy)
            return true;
    return false;
}

static bool should_stop(Loop *loop)
{
    Agent *agent = &loop->agent;
    bool has_work = link_is_up(agent->link) ? agent->jobs.count || outbox_count(agent->outbox) : is_computing(agent);
    double now = clock_seconds(), idle_limit = agent->config->idle_exit_seconds;

    if (signals_stop_request() == STOP_DRAIN && !loop->draining)
        log_info("draining: %zu jobs to finish; a second SIGTERM stops at once", agent->jobs.count);
    loop->draining = signals_stop_request() == STOP_DRAIN;
    if (has_work)
        loop->busy_at = now;
    if (idle_limit > 0 && now - loop->busy_at > idle_limit) {
        log_info("leaving after %g s with nothing to do", idle_limit);
        return true;
    }
    return agent->failed || signals_stop_request() == STOP_NOW || (loop->draining && !has_work);
}

static bool do_without_gpus(const Agent *agent, Error *err)
{
    if (agent->config->on == ON_GPU)
        return error_system(err, "--on gpu, but there is no GPU: %s; --on sim runs on the simulator", err->text);
    log_info("no GPU: %s", err->text);
    return true;
}

/* The driver takes a good part of a second to start, and so does hashing a new toolchain; they overlap. */
static bool take_stock(Agent *agent, Worker *lister, Error *err)
{
    const AgentConfig *config = agent->config;
    Offer *offer = &agent->inventory.offer;

    *offer = (Offer){.host = agent->home.host,
                     .allocation = getenv("SLURM_JOB_ID"),
                     .cores = config->jobs,
                     .tags = config->tags,
                     .takes_pins = true,
                     .sandbox_lack = agent_config_sandbox_lack(config),
                     .simulates = config->on == ON_AUTO || config->on == ON_SIM};
    if (((config->on == ON_AUTO || config->on == ON_GPU) && !inventory_ask_for_gpus(lister, err)) ||
        !hash_file(PROCESS_SELF, &agent->own_build, err) ||
        !inventory_read_toolchains(&agent->inventory, config, agent->home.toolchains, err) ||
        (lister->pid && !inventory_await_gpus(lister, agent->arena, offer, err) && !do_without_gpus(agent, err)))
        return false;
    VEC_FOR_EACH (gpu, offer->gpus)
        if (gpu->problem)
            log_warning("the %s cannot be used: %s", gpu->name, gpu->problem);
    for (unsigned i = 0; i < config->jobs; i++)
        VEC_PUSH(agent->arena, agent->benches, (Bench){0});
    for (unsigned i = 0; i < MIN(config->jobs, MOST_COUNTERS); i++)
        VEC_PUSH(agent->arena, agent->counters, (Counter){0});
    lanes_open(agent);
    /* A farm's agent may have no work for hours, and must not sit on a GPU meanwhile. */
    if (config->is_private)
        lanes_adopt(agent, lister);
    return true;
}

static bool start(Loop *loop, Error *err)
{
    Agent *agent = &loop->agent;
    const AgentConfig *config = agent->config;
    Worker lister = {0};
    struct stat info;
    bool ok = join_load(agent->arena, config->join, &loop->join, err) &&
              home_open(agent->arena, config->cache, &agent->home, err) && take_stock(agent, &lister, err);

    worker_stop(&lister);
    if (!ok)
        return false;
    if (stat(config->join, &info) == 0 && (info.st_mode & (S_IRWXG | S_IRWXO)))
        log_warning("others can read the key in %s; run chmod 600 on it", config->join);
    /* A spool is for one coordinator and one key. */
    const char *spool =
        arena_printf(agent->arena, "%s/spool-%.8s-%.8s", agent->home.own, loop->join.coordinator_key.hex,
                     wire_keys_of(loop->join.secret_key).public_key.hex);
    agent->outbox = outbox_new(config->is_private ? NULL : spool);
    agent->link = link_new(&loop->join);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    loop->busy_at = clock_seconds();
    return home_check_room(&agent->home, err);
}

static void finish(Loop *loop)
{
    Agent *agent = &loop->agent;

    if (agent->link && link_is_up(agent->link))
        link_send(agent->link, protocol_head(MESSAGE_BYE, "{}"), NULL);
    VEC_FOR_EACH (lane, agent->lanes)
        worker_kill(&lane->worker);
    VEC_FOR_EACH (bench, agent->benches)
        worker_kill(&bench->worker);
    VEC_FOR_EACH (counter, agent->counters)
        worker_kill(&counter->worker);
    while (agent->jobs.count)
        remove_job(agent, agent->jobs.count - 1);
    VEC_FOR_EACH (bench, agent->benches)
        worker_stop(&bench->worker);
    VEC_FOR_EACH (lane, agent->lanes)
        worker_stop(&lane->worker);
    VEC_FOR_EACH (counter, agent->counters)
        worker_stop(&counter->worker);
    worker_stop(&agent->lookout.lister);
    if (draws_last_trim(agent))
        trim_store(agent);
    link_free(agent->link);
    outbox_free(agent->outbox);
    home_close(&agent->home);
    VEC_FREE(agent->jobs);
    json_decref(agent->fetches);
    json_decref(agent->timings);
    json_decref(loop->runs_seen);
    pins_free(agent);
    arena_free(agent->inventory.toolchain_arena);
    arena_free(agent->arena);
}

bool agent_run(const AgentConfig *config, Error *err)
{
    Loop loop = {.agent = {.arena = arena_new(), .config = config, .fetches = json_object()},
                 .runs_seen = json_object()};
    Agent *agent = &loop.agent;

    agent->failed = !start(&loop, &agent->failure);
    while (!agent->failed) {
        listen_to_coordinator(&loop);
        settle_jobs(&loop);
        if (loop.is_racing)
            pull_if_hungry(&loop);
        builder_advance(agent);
        lanes_advance(agent);
        counter_advance(agent);
        settle_jobs(&loop);
        pull_if_hungry(&loop);
        tidy(agent);
        if (should_stop(&loop))
            break;
        wait_for_news(agent);
    }
    *err = agent->failure;
    finish(&loop);
    return !agent->failed;
}
