/* The time model: how long a launch would take on a GPU, from a sample of its blocks. */
#ifndef AGENT_SIM_MODEL_ESTIMATE_H
#define AGENT_SIM_MODEL_ESTIMATE_H

#include "agent/sim/sim.h"
#include "common/data/device.h"
#include "common/data/occupancy.h"

/* Scaled up to the whole launch. Instructions are a warp's, as the model expects ptxas to emit them. */
#define ESTIMATE_COUNTERS(X) \
    X(sampled_blocks)        \
    X(instructions)          \
    X(fp32_instructions)     \
    X(logic_instructions)    \
    X(multiply_instructions) \
    X(fp64_instructions)     \
    X(special_instructions)  \
    X(tensor_instructions)   \
    X(memory_instructions)   \
    X(active_lanes)          \
    X(bank_conflicts)        \
    X(l1_sectors)            \
    X(l2_sectors)            \
    X(dram_bytes)

typedef struct {
    double time_us;
    const char *bottleneck; /* static */
#define X(name) double name;
    ESTIMATE_COUNTERS(X)
#undef X
} Estimate;

/* Runs the sample on `sim`, whose buffers it changes. Fails, saying why, if a sampled block does or runs too long. */
bool sim_estimate(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                  Estimate *estimate, Error *err);

#endif
