/* A variant's launches, ready for a device: each with its kernel and the bytes of its parameters. */
#ifndef AGENT_RUN_CALLS_H
#define AGENT_RUN_CALLS_H

#include "agent/run/order.h"

typedef struct {
    const BuiltKernel *kernel;
    unsigned step;
    Dim3 grid, block, cluster;
    unsigned shared_bytes;
    bool setup, cooperative, early;
    void **args; /* as for cuLaunchKernel */
} ReadyCall;

typedef VEC(ReadyCall) ReadyCalls;

/* `launch` is the variant's `launch` or `full`. `passed` is as for contents_link. */
bool calls_prepare(Arena *arena, const Order *order, const Launch *launch, const Passed *passed, ReadyCalls *calls,
                   Error *err);

/* Among several launches, puts "launch 3 of 9, of KERNEL: " before the outcome's message. Gives false. */
bool calls_blame(ReadyCalls calls, const ReadyCall *call, json_t *outcome);

#endif
