/* The agent's handle on one worker process. Nothing here waits for the worker, so a stuck one holds up nobody. */
#ifndef AGENT_WORKER_WORKER_H
#define AGENT_WORKER_WORKER_H

#include "agent/worker/serve.h"
#include "common/net/message.h"

#include <poll.h>
#include <sys/types.h>

/* A zeroed one is stopped. */
typedef struct {
    pid_t pid;
    int fd;
    Text incoming, outgoing;
    size_t sent;
    bool busy, waiting;
    bool is_blank;                 /* it can still take any role */
    double allowed_seconds, since; /* for the request under way; when idle, since when */
    double polled_at;
} Worker;

typedef enum {
    WORKER_QUIET,
    WORKER_REPLIED,
    WORKER_LOST,      /* it died, was frozen, or asked for another try; `cause` says which */
    WORKER_TIMED_OUT, /* after either of these two it is stopped */
} WorkerEvent;

/* Starts the process ahead of need, as a blank one. */
bool worker_spawn(Worker *worker, Error *err);

/* The set-up is its first request. A process that it has is replaced, unless that is blank. */
bool worker_start(Worker *worker, const WorkerSetup *setup, Error *err);

/* Kills it and whatever it started. The first does not wait for their end, so that many can die at once. */
void worker_kill(const Worker *worker);
void worker_stop(Worker *worker);

/* Takes `head`. */
void worker_ask(Worker *worker, json_t *head, const Text *body, double seconds);
WorkerEvent worker_poll(Worker *worker, Message *reply, Error *cause);
struct pollfd worker_pollfd(const Worker *worker);

#endif
