/* An errand is one order, carried out by a process of its own: `kfarm worker FILE`. It travels by file, so that a
 * profiler can stand between the two processes. */
#ifndef AGENT_WORKER_ERRAND_H
#define AGENT_WORKER_ERRAND_H

#include "agent/run/order.h"
#include "agent/worker/serve.h"

typedef struct {
    WorkerSetup setup; /* of the GPU's worker */
    Order order;
    const Text *code;
} Errand;

/* Gives the outcome. `wrapper` is a command to put in front, or none. `printed` gets the output of both. */
json_t *errand_run(Arena *arena, const Errand *errand, Strings wrapper, Text *printed, Error *err);

/* The other end. Gives the exit status. */
int errand_serve(const char *path);

#endif
