#include "agent/worker/worker.h"

#include "common/base/clock.h"
#include "common/base/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that is stuck in the GPU's driver may never die. */
#define REAP_SECONDS 5.0
#define SET_UP_SECONDS 60.0
#define PAUSE_SECONDS 2.0 /* the agent polls far more often than this, unless it was stopped itself */

bool worker_spawn(Worker *worker, Error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start a worker: %s", strerror(errno));
    pid_t pid = process_start(&(ProcessSpec){.program = PROCESS_SELF,
                                             .argv = (const char *[]){"kfarm", "worker", NULL},
                                             .channel = ends[1],
                                             .own_group = true},
                              err);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    *worker = (Worker){.pid = pid, .fd = ends[0], .is_blank = true, .since = clock_seconds()};
    return true;
}

bool worker_start(Worker *worker, const WorkerSetup *setup, Error *err)
{
    if (!worker->is_blank) {
        worker_stop(worker);
        if (!worker_spawn(worker, err))
            return false;
    }
    worker->is_blank = setup->role == WORKER_LIST_GPUS;
    worker_ask(worker, record_encode(&worker_setup_record, setup), NULL, SET_UP_SECONDS);
    return true;
}

void worker_kill(const Worker *worker)
{
    if (worker->pid)
        kill(-worker->pid, SIGKILL);
}

/* The agent is a subreaper, so the worker's orphans are its children too, in the worker's group. */
static int kill_and_reap(Worker *worker)
{
    double deadline = clock_seconds() + REAP_SECONDS;
    int status = 0, any = 0;

    worker_kill(worker);
    for (pid_t pid; (pid = waitpid(-worker->pid, &any, WNOHANG)) >= 0 && clock_seconds() < deadline;) {
        if (pid == worker->pid)
            status = any;
        if (pid == 0)
            usleep(200);
    }
    close(worker->fd);
    text_free(&worker->incoming);
    text_free(&worker->outgoing);
    *worker = (Worker){0};
    return status;
}

void worker_stop(Worker *worker)
{
    if (worker->pid)
        kill_and_reap(worker);
}

static void send_more(Worker *worker)
{
    for (ssize_t put = 1; put > 0 && worker->sent < worker->outgoing.length;) {
        put = send(worker->fd, worker->outgoing.data + worker->sent, worker->outgoing.length - worker->sent,
                   MSG_DONTWAIT | MSG_NOSIGNAL);
        worker->sent += (size_t)MAX(put, 0);
    }
}

void worker_ask(Worker *worker, json_t *head, const Text *body, double seconds)
{
    text_free(&worker->outgoing);
    message_frame(head, body, &worker->outgoing);
    json_decref(head);
    worker->sent = 0;
    worker->busy = true;
    worker->allowed_seconds = seconds;
    worker->since = clock_seconds();
    send_more(worker);
}

/* False once the worker has closed its end. */
static bool receive_more(Worker *worker)
{
    char chunk[65536];
    ssize_t got;

    while ((got = recv(worker->fd, chunk, sizeof chunk, MSG_DONTWAIT)) > 0)
        text_add_bytes(&worker->incoming, chunk, (size_t)got);
    return got < 0 && (errno == EAGAIN || errno == EINTR);
}

static WorkerEvent lose(Worker *worker, const char *how, Error *cause)
{
    ProcessEnd end = process_describe_end(kill_and_reap(worker));

    if (how)
        error_system(cause, "%s", how);
    else
        error_system(cause, "the worker %s", end.text);
    return WORKER_LOST;
}

/* Somebody's SIGSTOP says nothing about the variant. */
static bool is_frozen(const Worker *worker)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)worker->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static WorkerEvent take_reply(Worker *worker, Message *reply, Error *cause)
{
    const char *crash = json_get_text(reply->head, "crashed");

    worker->busy = false;
    worker->since = clock_seconds();
    if (crash) {
        lose(worker, crash, cause);
        message_clear(reply);
        return WORKER_LOST;
    }
    if (json_get_bool(reply->head, "retire"))
        worker_stop(worker);
    return WORKER_REPLIED;
}

WorkerEvent worker_poll(Worker *worker, Message *reply, Error *cause)
{
    if (!worker->pid)
        return WORKER_QUIET;
    send_more(worker);
    /* While the agent was stopped, the worker could not hand over a long reply. That time is not the worker's. */
    double now = clock_seconds(), gap = now - MAX(worker->polled_at, worker->since);
    worker->since += gap > PAUSE_SECONDS ? gap : 0;
    worker->polled_at = now;
    bool alive = receive_more(worker);
    for (;;) {
        if (!message_unframe(&worker->incoming, reply, cause))
            return lose(worker, "the worker's reply made no sense", cause);
        if (!reply->head)
            break;
        if (!json_object_get(reply->head, "waiting"))
            return take_reply(worker, reply, cause);
        worker->waiting = json_get_bool(reply->head, "waiting");
        worker->since = now;
        message_clear(reply);
    }
    if (!alive)
        return lose(worker, NULL, cause);
    if (!worker->busy || now - worker->since < MIN(worker->allowed_seconds, REAP_SECONDS))
        return WORKER_QUIET;
    if (is_frozen(worker))
        return lose(worker, "the worker was stopped by a signal", cause);
    if (worker->waiting || now - worker->since < worker->allowed_seconds)
        return WORKER_QUIET;
    worker_stop(worker);
    return WORKER_TIMED_OUT;
}

struct pollfd worker_pollfd(const Worker *worker)
{
    return (struct pollfd){.fd = worker->fd, .events = POLLIN | (worker->sent < worker->outgoing.length ? POLLOUT : 0)};
}
