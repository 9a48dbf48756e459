/* A worker process: answers its agent's requests, one at a time, until the channel closes.
 * The first message is a WorkerSetup, which is answered too: with "error", or for a GPU lister with "gpus".
 * A GPU's worker adds "busy" to an error that another program causes, and "unwatched" if NVML cannot see its GPU.
 * A lister then takes a second one, and so becomes a GPU's worker with the driver already started. */
#ifndef AGENT_WORKER_SERVE_H
#define AGENT_WORKER_SERVE_H

#include "agent/worker/sandbox.h"
#include "common/base/record.h"

typedef enum { WORKER_COMPILE, WORKER_SIM, WORKER_GPU, WORKER_LIST_GPUS, WORKER_ROLE_COUNT } WorkerRole;

typedef struct {
    WorkerRole role;
    const char *gpu_uuid;
    Confinement confinement; /* a GPU's worker has none itself, and hands it to the simulator of an errand */
} WorkerSetup;

extern const Record worker_setup_record;

/* Gives the exit status. */
int worker_serve(void);

#endif
