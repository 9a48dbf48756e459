/* What a caller asks of a run: which suites, where they are built and run, and what the run is filed under. */
#ifndef WORKFLOWS_RUNS_REQUEST_H
#define WORKFLOWS_RUNS_REQUEST_H

#include "agent/config.h"
#include "plan/suite/plan.h"

#define DEFAULT_TIMEOUT_SECONDS 60.0
/* A kernel of CUTLASS's takes half a minute on an idle core, and compiles seldom hang. */
#define DEFAULT_COMPILE_SECONDS 600.0
#define DEFAULT_JOB_OPTIONS \
    ((JobOptions){.timeout_seconds = DEFAULT_TIMEOUT_SECONDS, .compile_seconds = DEFAULT_COMPILE_SECONDS})

/* Where runs are kept: on a farm if it has a URL, and else in a database of this machine. */
typedef struct {
    const char *farm, *db;
} Place;

/* What is NULL comes from $KFARM_FARM and $KFARM_DB. A `db` means this machine, whatever $KFARM_FARM says. */
Place place_choose(const char *farm, const char *db);

/* The same farm, or a database that ends with the command. */
Place place_scratch(Place place);

/* Is shown each page of a run's results as it comes. The workflow sets `summary` and `shown` first. */
typedef struct Watcher {
    void (*show)(struct Watcher *watcher, const json_t *page);
    void (*end)(struct Watcher *watcher);
    const char *summary; /* what the run was settled on; may be NULL */
    int64_t shown;       /* results */
} Watcher;

typedef struct {
    Arena *arena;
    Place place;
    Watcher *watcher; /* may be NULL */

    Strings suites;
    Selection selection;
    JobOptions job;

    DeviceChoice on;
    const SizeSet *sizes; /* NULL for those that suit the device */
    Strings archs;        /* as sm_90; none for the device's own */
    Strings toolchains, tags;
    const char *config; /* a file that names toolchains and sets up a local agent, or NULL */
    unsigned workers;   /* of a local agent; 0 for its default */

    const char *command, *label, *commit, *branch;
    bool aside; /* it is of unmerged code, and stays out of the trends */
    int priority;
    double wait_seconds; /* NaN for the farm's default */
} RunRequest;

RunRequest request_defaults(Arena *arena);

#endif
