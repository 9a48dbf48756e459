/* The unfinished runs, their queues and their leases: an index in memory of what results/store/queue.h stores.
 * Each change is made to both, and after a failed commit the index is built anew, as at a start.
 * Its size follows the runs and leases, never the number of waiting jobs. */
#ifndef COORDINATOR_SCHEDULE_H
#define COORDINATOR_SCHEDULE_H

#include "common/data/job.h"
#include "common/data/status.h"
#include "results/store/store.h"

typedef struct Run Run;
typedef struct Session Session;

typedef struct {
    Run *run;
    int64_t id;
    Needs needs;
    Hash kind; /* of the needs and `probe` */
    bool probe;
    int64_t waiting, leased;
    double unserved_since; /* when the last agent that could serve it left; 0 while there is one */
    double set_back_at;    /* when a failing GPU first gave a job back, if no result has come since; or 0 */
    const char *given_up;  /* why its jobs are now being ended as not-run */
} Queue;

/* Jobs wait while it is open, and all but its probes while it is probing. A search's do not: it sends few at a time. */
typedef enum { RUN_OPEN, RUN_PROBING, RUN_RUNNING } RunState;

struct Run {
    Arena *arena;
    int64_t id, priority;
    const char *key, *folder;
    bool only_checks; /* it has probes and nothing else */
    bool is_search;   /* it takes jobs until it is stopped, and those that are left then are dropped */
    RunState state;
    RunCounts counts;
    bool changed;
    const char *stop_message; /* it is ending early */
    bool rejected;
    double wait_seconds, touched_at;
    int64_t leased_tasks;
    uint64_t last_turn;
    VEC(Queue *) queues;
    json_t *previews; /* {variant: result} of a search's latest probes, in memory only; or NULL */
};

typedef struct {
    int64_t job, tasks;
    Queue *queue;
    const Session *session; /* NULL while its agent has yet to come back */
    double expires_at;      /* if it has not by then */
} Lease;

typedef struct {
    Db *db;
    const char *runs_folder;
    bool is_private;
    VEC(Run *) runs;
    VEC(Lease) leases;
    uint64_t turns, ended_runs;
    uint64_t results[STATUS_COUNT]; /* since the start */
} Schedule;

/* Takes on the unfinished runs that are this coordinator's, and ends those whose own private one has died. */
void schedule_load(Schedule *schedule, double now, double lease_seconds);
void schedule_clear(Schedule *schedule);

Run *schedule_open_run(Schedule *schedule, const json_t *fields, double wait_seconds, double now);
Run *schedule_find_run(const Schedule *schedule, int64_t id);

/* Opens a search that has ended again. NULL if another process has taken it. */
Run *schedule_reopen_run(Schedule *schedule, int64_t id, double now);
Queue *schedule_find_queue(const Schedule *schedule, int64_t id);

/* `job` is as in common/data/job.h, and has been checked. Its tasks are taken out of it. */
void schedule_add_job(Schedule *schedule, Run *run, json_t *job);

/* Before a job is leased: if the run has no model of GPU for it yet, takes that of the offer's GPU. */
void schedule_settle_model(Schedule *schedule, const Queue *queue, const Offer *offer);

void schedule_stop_run(Schedule *schedule, Run *run, bool rejected, const char *message);

bool schedule_has_jobs(const Run *run, bool probes_only);

/* Hears of a stop that another process has written. */
void schedule_read_stops(Schedule *schedule);

/* Stores the result, which gains the task's identity. `task` is from queue_task. */
void schedule_record(Schedule *schedule, int64_t job, int64_t position, const json_t *task, json_t *result);

/* Ends some jobs that will never run, moves runs on and saves their counts. True if it has more to do at once. */
bool schedule_settle(Schedule *schedule);

#endif
