/* How long each step keeps the parts of a multiprocessor busy, on average over the sample. */
#ifndef AGENT_SIM_MODEL_TIMING_H
#define AGENT_SIM_MODEL_TIMING_H

#include "agent/sim/model/profile.h"
#include "common/data/device.h"

enum { SCHEDULERS = 4 };

/* One multiprocessor's part of a launch. */
typedef struct {
    const DeviceFile *device;
    const Resources *resources;
    const Profile *profile;
    const Demand *demands;
    unsigned warps;    /* of a block */
    unsigned resident; /* blocks at a time */
    uint64_t blocks;   /* that the multiprocessor runs in all */
    unsigned sharers;  /* multiprocessors at work, which share L2 and DRAM */
    double spill_miss_rate;
} Workload;

/* A step with its times in cycles. */
typedef struct {
    const uint32_t *in, *out;
    uint32_t in_count, out_count, groups, instr;
    uint32_t arm; /* its bit in a visit's `arms`, or 0 */
    StepKind kind;
    SimUnit unit;
    SimQueue queue;
    float issues, busy, latency;
    float l1_busy;                /* of a step on another unit that uses shared memory too; of a swap, for each rival */
    float l2_busy, dram_busy;     /* of the multiprocessor's share */
    float hot_busy;               /* likewise, of the launch's busiest target of atomics */
    float swap_busy;              /* of the block's busiest word of shared memory */
    float l2_chance, dram_chance; /* that a load goes at least that far */
    double waited;                /* by all warps of the replay, for this step */
} Timed;

typedef struct {
    Timed *begin, *end;
} TimedStretch;

/* By stretch, with the steps in the code's order. Those of a stretch that never ran are zero. */
TimedStretch *timing_new(Arena *arena, const Workload *workload);

/* How often the sample did what the step's memory times are the average of. */
double timing_runs(const Workload *workload, const SimStep *step);

/* Cycles of one multiprocessor for each thing, given their rate on the whole GPU. */
INLINE double timing_cycles_each(const DeviceFile *device, double per_ns)
{
    return device->cycles_per_ns * device->sm_count / per_ns;
}

#endif
