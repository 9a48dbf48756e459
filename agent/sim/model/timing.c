#include "agent/sim/model/timing.h"

#include <math.h>

enum { TENSOR_LATENCY = 24 };

static float cycles(const DeviceFile *device, double ns)
{
    return (float)(ns * device->cycles_per_ns);
}

static void time_compute(const DeviceFile *device, const Cost *cost, Timed *timed)
{
    const double rates[UNIT_COUNT] = {
        [UNIT_FP32] = device->fp32_per_ns,         [UNIT_LOGIC] = device->logic_per_ns,
        [UNIT_MULTIPLY] = device->multiply_per_ns, [UNIT_FP64] = device->fp64_per_ns,
        [UNIT_SPECIAL] = device->special_per_ns,   [UNIT_TENSOR] = device->tensor_macs_per_ns};
    double latency = cost->unit == UNIT_FP64      ? device->fp64_ns
                     : cost->unit == UNIT_SPECIAL ? device->special_ns
                                                  : device->fp32_ns;

    if (cost->unit != UNIT_ANY)
        timed->busy = (float)(cost->load * SCHEDULERS * timing_cycles_each(device, rates[cost->unit]));
    timed->latency = cycles(device, cost->depth * latency);
    if (cost->unit == UNIT_TENSOR)
        timed->latency = TENSOR_LATENCY + timed->busy / 2;
}

/* It goes no faster than shared memory gives its four warps their tiles. */
static void time_product(const DeviceFile *device, const Cost *cost, Timed *timed)
{
    timed->l1_busy = (float)(cost->passes * timing_cycles_each(device, device->shared_per_ns));
    timed->busy = (float)(cost->load * SCHEDULERS * timing_cycles_each(device, device->wgmma_macs_per_ns));
    timed->busy = MAX(timed->busy, SCHEDULERS * timed->l1_busy);
    timed->latency = cycles(device, device->wgmma_ns);
}

/* L2 and DRAM. */
static void time_far(const Workload *workload, const Demand *demand, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;
    double line_rate = demand->is_atomic ? device->atomic_lines_per_ns
                       : demand->writes  ? device->l2_write_lines_per_ns
                                         : device->l2_read_lines_per_ns;
    double byte_rate = demand->writes ? device->l2_write_bytes_per_ns : device->l2_read_bytes_per_ns;
    /* A copy moves as many bytes each way, so writing takes what reading leaves of its time. */
    double ns_per_byte = demand->writes ? 2 / device->dram_copy_bytes_per_ns - 1 / device->dram_read_bytes_per_ns
                                        : (1 - demand->dram_split) / device->dram_read_bytes_per_ns +
                                              demand->dram_split / device->dram_split_bytes_per_ns;
    double played_runs = runs / (double)workload->profile->paths.count * (double)workload->blocks;

    timed->l2_busy = (float)(MAX(demand->l2_lines * timing_cycles_each(device, line_rate),
                                 demand->l2_sectors * SECTOR_BYTES * timing_cycles_each(device, byte_rate)) /
                             runs);
    timed->dram_busy = cycles(device, demand->dram_bytes * ns_per_byte * workload->sharers / runs);
    timed->hot_busy = cycles(device, demand->hot_atomics / device->contended_atomics_per_ns / played_runs);
    timed->l2_chance = (float)MIN(demand->missing_requests / runs, 1);
    if (demand->l2_sectors > 0)
        timed->dram_chance = timed->l2_chance * (float)MIN(demand->dram_bytes / (demand->l2_sectors * SECTOR_BYTES), 1);
}

static void time_memory(const Workload *workload, const Demand *demand, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;
    double pass = timing_cycles_each(device, demand->is_atomic ? device->shared_atomic_per_ns : device->shared_per_ns);

    timed->busy = (float)(MAX((demand->wavefronts + demand->repeats) * pass,
                              demand->lines * timing_cycles_each(device, device->l1_lines_per_ns)) /
                          runs);
    timed->latency = cycles(device, demand->far_requests ? device->l1_ns : device->shared_ns);
    time_far(workload, demand, runs, timed);
}

static void time_bulk(const Workload *workload, const Demand *demand, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;

    timed->l1_busy = (float)(demand->wavefronts * timing_cycles_each(device, device->shared_per_ns) / runs);
    timed->busy = timed->l1_busy;
    timed->latency = cycles(device, MAX(device->bulk_ns - device->l2_ns, 0));
    time_far(workload, demand, runs, timed);
}

static void time_spill(const Workload *workload, bool writes, Timed *timed)
{
    double misses = writes ? 1 : workload->spill_miss_rate;

    time_memory(workload,
                &(Demand){.wavefronts = 1, .l2_sectors = misses * LINE_BYTES / SECTOR_BYTES, .writes = writes}, 1,
                timed);
}

double timing_runs(const Workload *workload, const SimStep *step)
{
    if (step->cost.kind == STEP_BULK)
        return workload->demands[step->instr].requests;
    return (double)profile_tally(workload->profile, step->instr).runs;
}

static Timed time_step(const Workload *workload, const SimStep *step)
{
    const DeviceFile *device = workload->device;
    const Demand *demand = &workload->demands[step->instr];
    double runs = MAX(timing_runs(workload, step), 1);
    Timed timed = {.in = step->in.items,
                   .out = step->out.items,
                   .in_count = (uint32_t)step->in.count,
                   .out_count = (uint32_t)step->out.count,
                   .groups = step->groups,
                   .instr = step->instr,
                   .arm = step->arm ? lane_bit(step->arm - 1) : 0,
                   .kind = step->cost.kind,
                   .unit = step->cost.unit,
                   .queue = step->cost.queue,
                   .issues = step->cost.issues};

    switch (step->cost.kind) {
    case STEP_LOAD:
    case STEP_STORE:
    case STEP_COPY:
        time_memory(workload, demand, runs, &timed);
        break;
    case STEP_SHUFFLE:
        timed.busy = (float)timing_cycles_each(device, device->shuffle_per_ns);
        timed.latency = cycles(device, device->shuffle_ns);
        break;
    case STEP_SPILL:
    case STEP_RELOAD:
        time_spill(workload, step->cost.kind == STEP_SPILL, &timed);
        break;
    case STEP_BULK:
        time_bulk(workload, demand, runs, &timed);
        break;
    case STEP_PRODUCT:
        time_product(device, &step->cost, &timed);
        break;
    case STEP_BARRIER:
        timed.latency = cycles(device, device->barrier_ns);
        break;
    case STEP_MBARRIER:
        timed.latency = cycles(device, device->shared_ns);
        break;
    case STEP_CLUSTER_BARRIER:
    case STEP_FAR_FENCE:
        timed.latency = cycles(device, device->l2_ns);
        break;
    case STEP_BRANCH:
        timed.latency = cycles(device, MAX(device->loop_ns - 3 * device->fp32_ns, 0));
        break;
    default:
        time_compute(device, &step->cost, &timed);
    }
    return timed;
}

TimedStretch *timing_new(Arena *arena, const Workload *workload)
{
    const Profile *profile = workload->profile;
    TimedStretch *stretches = ARENA_ARRAY(arena, TimedStretch, profile->code->stretches.count);

    for (size_t s = 0; s < profile->code->stretches.count; s++) {
        const SimSteps *steps = &profile->code->stretches.items[s];
        Timed *timed = ARENA_ARRAY(arena, Timed, steps->count);
        for (size_t i = 0; profile->visits[s] && i < steps->count; i++)
            timed[i] = time_step(workload, &steps->items[i]);
        stretches[s] = (TimedStretch){timed, timed + steps->count};
    }
    return stretches;
}
