/* What the parts of a running agent share. They all run in its one thread. */
#ifndef AGENT_STATE_H
#define AGENT_STATE_H

#include "agent/home.h"
#include "agent/inventory.h"
#include "agent/link.h"
#include "agent/outbox.h"
#include "agent/triton.h"
#include "agent/work.h"
#include "agent/worker/worker.h"

/* One compile at a time. */
typedef struct {
    Worker worker;
    Hash toolchain; /* a process can load one NVRTC, and a Triton source may read more than others */
    Task *task;
    bool starting;
    Stage stage; /* that is under way */
} Bench;

/* One launch at a time, on one GPU or on the simulator. A job that it takes stays with it. */
typedef struct Lane {
    Worker worker;
    GpuOffer *gpu; /* NULL for the simulator */
    Job *job;      /* the one that it is serving */
    Task *task;
    bool starting;
    unsigned failures; /* of its device, in a row */
    double retry_at;   /* for a GPU that is set aside, and `problem` says why */
    Error problem;
    Hash yardstick_key; /* whose outputs its worker holds */
    char yardstick_warning[256];
} Lane;

/* One count of a launch's work at a time. */
typedef struct {
    Worker worker;
    Task *task;
    bool starting;
} Counter;

/* Looks for the GPUs that have not answered yet. */
typedef struct {
    Worker lister;
    unsigned looks;
    double next_at;
    Hash last_listing;
} Lookout;

typedef struct {
    Arena *arena;
    const AgentConfig *config;
    Home home;
    Inventory inventory;
    Tritons tritons;
    bool offer_changed;
    Hash own_build;
    Link *link;
    Outbox *outbox;
    VEC(Job *) jobs;
    VEC(Bench) benches;
    VEC(Lane) lanes; /* with room for every GPU to come, so that they never move */
    VEC(Counter) counters;
    Lookout lookout;
    json_t *fetches;       /* hash: {"job", "offset"} while it comes, or {"error"} */
    json_t *timings;       /* see agent/timings.h */
    uint64_t stored_bytes; /* since the store was last trimmed */
    bool failed;           /* the machine cannot go on, and `failure` says why */
    Error failure;
} Agent;

/* How a worker of this agent is confined. It may read the files of all jobs. */
Confinement agent_confinement(Arena *arena, const Agent *agent, const char *name, const Toolchain *toolchain);

/* The same, with the folder `files` in their place. */
Confinement agent_confinement_to(Arena *arena, const Agent *agent, const char *name, const char *files,
                                 const Toolchain *toolchain);

/* Ends the agent if the disk is full, so that its jobs go elsewhere instead of failing here. */
bool agent_has_room(Agent *agent);

#endif
