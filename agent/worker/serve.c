#include "agent/worker/serve.h"

#include "agent/gpu/driver.h"
#include "agent/gpu/gpu.h"
#include "agent/run/runner.h"
#include "agent/run/sim_device.h"
#include "agent/worker/compile.h"
#include "agent/worker/counts.h"
#include "agent/worker/triton.h"
#include "common/base/process.h"
#include "compiler/toolchain/front.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const Field confinement_fields[] = {
    FIELD(Confinement, scratch, OPTIONAL),
    FIELD(Confinement, memory_bytes, U64),
    FIELD(Confinement, sandboxed, BOOL),
    FIELD(Confinement, readable, STRINGS),
};
static const Record confinement_record = RECORD_OF(Confinement, confinement_fields);

static const Field setup_fields[] = {
    FIELD(WorkerSetup, role, UNSIGNED, .limit = WORKER_ROLE_COUNT),
    FIELD(WorkerSetup, gpu_uuid, OPTIONAL),
    FIELD(WorkerSetup, confinement, RECORD, .record = &confinement_record),
};
const Record worker_setup_record = RECORD_OF(WorkerSetup, setup_fields);

typedef struct {
    WorkerSetup setup;
    Device *device;
    Stock *stock;
    TritonServer triton;
    bool may_run_programs;
    int gpu_lock;
} Server;

static bool send_reply(Message *reply)
{
    bool sent = message_write(PROCESS_CHANNEL_FD, reply->head, &reply->body);

    message_clear(reply);
    return sent;
}

static bool serve_triton(Server *server, Arena *arena, const json_t *request)
{
    const Confinement *confinement = &server->setup.confinement;
    Message reply = {.head = json_object()};
    Error err;

    server->may_run_programs = server->may_run_programs || !confinement->sandboxed || sandbox_tighten(&err);
    if (server->may_run_programs)
        triton_compile(arena, &server->triton, request, confinement->scratch, &reply);
    else
        json_set_text(reply.head, "error", err.text);
    return send_reply(&reply);
}

/* Each compile runs in a fork of a process that has compiled nothing of a user's, so no option can leak from one
 * to the next and no memory can pile up. */
static bool serve_compile(Server *server, Arena *arena, const Message *request)
{
    CompileOrder order;
    Error err;

    if (json_object_get(request->head, "python"))
        return serve_triton(server, arena, request->head);
    if (!record_decode(arena, &compile_order_record, request->head, &order, &err))
        return false;
    if (order.stage == STAGE_FRONT)
        front_warm_up(&order.toolchain, order.variant.files.items[0].path);
    pid_t child = process_fork(0);
    if (child == 0) {
        Message reply = {.head = json_object()};
        compile_step(arena, &order, server->setup.confinement.scratch, request, &reply);
        _exit(!send_reply(&reply));
    }
    int status = child < 0 ? 0 : process_wait(child);
    /* It may have died within its reply, so the channel is of no more use. */
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return child > 0 && status == 0;
}

/* One lock file for each GPU of the host, shared by every user's agents. */
static int open_gpu_lock(Arena *arena, const char *uuid)
{
    const char *path = arena_printf(arena, "/tmp/kfarm-%s.lock", uuid);
    int fd = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

    if (fd >= 0)
        fchmod(fd, 0444);
    return fd >= 0 ? fd : open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Time spent waiting for the GPU must not count against the step, so the agent hears when it starts. */
static void take_gpu(const Server *server)
{
    if (server->gpu_lock < 0 || flock(server->gpu_lock, LOCK_EX | LOCK_NB) == 0)
        return;
    send_reply(&(Message){.head = json_pack("{sb}", "waiting", true)});
    TEMP_FAILURE_RETRY(flock(server->gpu_lock, LOCK_EX));
    send_reply(&(Message){.head = json_pack("{sb}", "waiting", false)});
}

static void leave_gpu(const Server *server)
{
    if (server->gpu_lock >= 0)
        flock(server->gpu_lock, LOCK_UN);
}

static bool serve_run(Server *server, Arena *arena, const Message *request)
{
    Order order;
    Error err;

    if (!record_decode(arena, &order_record, request->head, &order, &err))
        return false;
    Message reply = {.head = json_object()};
    if (order.only_counts) {
        sim_device_count(&order, &request->body, reply.head, &err);
        return send_reply(&reply);
    }
    take_gpu(server);
    runner_run(server->device, server->stock, &order, &request->body, reply.head);
    Errand timed = {server->setup, order, &request->body};
    bool is_measured = text_equal(json_get_text(reply.head, "time_from"), "gpu");
    if (is_measured && order.options.counters)
        counts_add_hardware(arena, &timed, reply.head);
    /* A kernel that hangs keeps the GPU, and so the lock, until the agent has killed this process. */
    if (!json_get_bool(reply.head, "retire"))
        leave_gpu(server);
    if (is_measured)
        rates_begin(&order.variant.launch, gpu_peak(server->device), text_string(&request->body), reply.head);
    return send_reply(&reply);
}

static bool set_up(Server *server, Arena *arena, json_t *reply, Error *err)
{
    const WorkerSetup *setup = &server->setup;

    if (setup->role == WORKER_LIST_GPUS)
        return json_object_set_new(reply, "gpus", driver_list_gpus(err)) == 0;
    if (setup->role == WORKER_GPU) {
        bool is_busy = false;
        server->gpu_lock = open_gpu_lock(arena, setup->gpu_uuid);
        take_gpu(server);
        server->device = gpu_open(setup->gpu_uuid, &is_busy, err);
        leave_gpu(server);
        json_set_bool(reply, "busy", is_busy);
        if (!server->device)
            return false;
        json_set_text(reply, "unwatched", gpu_why_unwatched(server->device));
    } else if (!sandbox_enter(&setup->confinement, err)) {
        return false;
    } else if (setup->role == WORKER_SIM) {
        server->device = sim_device_new();
    }
    server->stock = server->device ? stock_new(server->device) : NULL;
    return true;
}

static bool start(Server *server, Arena *arena)
{
    Message request;
    Error err;

    if (!message_read(PROCESS_CHANNEL_FD, &request))
        return false;
    Message reply = {.head = json_object()};
    bool ok = record_decode(arena, &worker_setup_record, request.head, &server->setup, &err) &&
              set_up(server, arena, reply.head, &err);
    if (!ok)
        json_set_text(reply.head, "error", err.text);
    message_clear(&request);
    return send_reply(&reply) && ok;
}

int worker_serve(void)
{
    Arena *lasting = arena_new();
    Server server = {.gpu_lock = -1};
    Message request;

    /* Slurm and systemd signal every process of an agent, which needs its workers to drain. */
    signal(SIGTERM, SIG_IGN);
    fcntl(PROCESS_CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    bool ok = start(&server, lasting);
    if (ok && server.setup.role == WORKER_LIST_GPUS)
        ok = start(&server, lasting);
    while (ok && message_read(PROCESS_CHANNEL_FD, &request)) {
        Arena *arena = arena_new();
        ok = server.device ? serve_run(&server, arena, &request) : serve_compile(&server, arena, &request);
        message_clear(&request);
        arena_free(arena);
    }
    triton_close(&server.triton);
    if (server.stock)
        stock_free(server.stock);
    if (server.device)
        server.device->close(server.device);
    arena_free(lasting);
    return !ok;
}
