/* The time model: how long a launch would take on a GPU, from a sample of its blocks. */
#ifndef AGENT_SIM_MODEL_ESTIMATE_H
#define AGENT_SIM_MODEL_ESTIMATE_H

#include "agent/sim/sim.h"
#include "common/data/device.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/ptx.h"

/* Scaled up to the whole launch. Instructions are a warp's, as the model expects ptxas to emit them.
 * `bytes` are the distinct ones of global memory that it reads, plus those that it writes. `flops` are of all kinds. */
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
    X(dram_bytes)            \
    X(bytes)                 \
    X(flops)                 \
    X(fp64_flops)            \
    X(tensor_flops)

typedef struct {
    double time_us;
    const char *bottleneck;                   /* static */
    unsigned resident_blocks, resident_warps; /* on one multiprocessor */
#define X(name) double name;
    ESTIMATE_COUNTERS(X)
#undef X
} Estimate;

/* One PTX instruction, or the spills that the model puts before it. Counts are for the whole launch. */
typedef struct {
    const PtxInstr *instr;
    const PtxFunction *function;
    unsigned line;    /* in the user's source; 0 if unknown */
    const char *unit; /* "fp32", "logic", "multiply", "fp64", "special", "tensor", "memory" or "other" */
    bool is_spill, writes;
    PtxSpace space;     /* that it reached */
    double runs, lanes; /* by a warp; by a thread */
    double instructions, flops;
    double requests, wavefronts, conflicts;
    double lines, sectors, least_sectors; /* in L1; the last had it been coalesced */
    double l2_sectors, dram_bytes;
    double repeats, hot_atomics; /* atomics on one address within a request; on the launch's busiest target */
    /* How long it keeps busy the schedulers, its unit (for memory, L1 and shared memory), and so on. */
    double issue_us, unit_us, l2_us, dram_us, contention_us;
    double wait_us; /* how long the average warp waits for it */
} Site;

typedef VEC(Site) Sites;

/* Runs the sample on `sim`, whose buffers it changes. Fails, saying why, if a sampled block does or runs too long.
 * The launch's `resident_blocks`, unless 0, take the place of the occupancy that the resources give. */
bool sim_estimate(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                  Estimate *estimate, Error *err);

/* The same, with a site for each instruction that ran. They point into `sim`. */
bool sim_estimate_sites(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                        Arena *arena, Estimate *estimate, Sites *sites, Error *err);

#endif
