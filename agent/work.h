/* A job in an agent's hands. */
#ifndef AGENT_WORK_H
#define AGENT_WORK_H

#include "agent/triton.h"
#include "agent/worker/compile.h"
#include "common/data/status.h"

enum { MAX_STRIKES = 3 };

typedef enum {
    TASK_NEW,
    TASK_QUEUED, /* the cache lacks it */
    TASK_COMPILING,
    TASK_BUILT,
    TASK_FAILED, /* it cannot be launched */
} TaskState;

typedef struct Job Job;

/* A variant to report on, or a baseline, reference or twin that is here only to serve those. */
typedef struct Task {
    Job *job;
    Variant variant;
    bool owed; /* its result has yet to be sent */
    int64_t position;
    TaskState state;
    Hash keys[STAGE_COUNT];         /* the last is empty until the embedded backend has replied */
    Hash vendor_key, answers_key;   /* see agent/keys.h */
    Message front, optimised, back; /* the stages' replies, as far as they have come */
    Build build;                    /* decoded from `back`, once build.symbol is set */
    const Triton *triton;           /* that compiles it; NULL for any other source */
    const char *front_end;          /* the one that refused it, if one did */
    const char *failure;            /* why it failed */
    Status failed_as;
    unsigned strikes; /* workers that it has lost */
    bool has_sources, has_data, held_code_is_new;
    const struct Task *twin; /* its build for the gpu sizes, if the time model needs another; else NULL */
    Hash work_key;           /* see agent/counter.h */
    Message work;            /* its head has the "bytes" and "flops", or neither if they cannot be counted */
    Message held;            /* its result, while that waits for a count */
} Task;

struct Job {
    Arena *arena;
    int64_t id;
    const char *run_key; /* unique among all runs, anywhere */
    const char *folder;
    Needs needs;
    JobOptions options;
    Toolchain toolchain;
    VEC(Task *) tasks;
    size_t owed, held; /* results */
    double taken_at;

    Task *yardstick; /* gives the wanted outputs; NULL if every output has an expect */
    const char *yardstick_name, *yardstick_problem, *yardstick_warning;
    Status reference_failure; /* what the variants end as, if the yardstick is a reference with a problem */
    Task *baseline;           /* to be timed on the same GPU; NULL elsewhere, and once that is done */
    Task *exemplar;           /* the same task, for as long as the job lasts */
    double baseline_time_us;
    const struct Lane *lane; /* the one that has taken it */
    bool needs_release;      /* it must go back to the coordinator */
    bool lost_its_gpu;       /* that is why */
};

/* From a `job` message. The toolchain is still to be set. */
Job *job_new(const Message *message, const char *jobs_folder, Error *err);
void job_free(Job *job);
void job_set_toolchain(Job *job, const Toolchain *toolchain);

#endif
