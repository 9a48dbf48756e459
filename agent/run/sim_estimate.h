/* Takes a variant's `full` launch to the time model. Each function uses `sim`, which has its module freshly loaded. */
#ifndef AGENT_RUN_SIM_ESTIMATE_H
#define AGENT_RUN_SIM_ESTIMATE_H

#include "agent/run/calls.h"
#include "agent/sim/sim.h"
#include "common/data/device.h"

SimLaunch sim_launch_of(const ReadyCall *call, double timeout_seconds);

/* Sets the estimated time, the counters and the rates. Where there can be no estimate, adds a remark instead. */
void sim_estimate_order(Sim *sim, const Order *order, const char *ptx, json_t *outcome);

/* Sets only the counters, as keys of `outcome`. It needs no device file. */
bool sim_estimate_work(Sim *sim, const Order *order, json_t *outcome, Error *err);

/* The order's device. Gives false if it has none: `device` then has an H100's speeds and the architecture's limits. */
bool sim_choose_like_device(Arena *arena, const Order *order, DeviceFile *device);

/* One of the timed launches, with its memory set up. It stands for `weight` of them. */
typedef struct {
    Sim *sim;
    const BuiltKernel *kernel;
    SimLaunch launch;
    double weight;
} SampledLaunch;

typedef bool LaunchVisitor(void *context, const SampledLaunch *sample, Error *err);

bool sim_visit_launches(Sim *sim, const Order *order, LaunchVisitor *visit, void *context, Error *err);

#endif
