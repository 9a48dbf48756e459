#include "agent/sim/model/timing.h"

#include <math.h>

enum { TENSOR_LATENCY = 24 };

/* The passes through shared memory of the wgmma that the device's `wgmma_ns` times, and the warps of a block
 * in `barrier_ns` and `contended_swaps_per_ns`. */
enum { TIMED_PRODUCT_PASSES = 24, TIMED_BARRIER_WARPS = 4, TIMED_SWAP_WARPS = 8 };

/* A turn of a compare-and-swap loop: a load and a swap, which reads and writes; and three more instructions. */
enum { SWAP_PASSES = 3, SWAP_INSTRUCTIONS = 5 };

/* With few multiprocessors at work, each gets this many times its usual share of L2 at most. */
#define LOAD_HEADROOM 1.7
#define BULK_HEADROOM 3.5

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
static void time_product(const Workload *workload, const Cost *cost, Timed *timed)
{
    const DeviceFile *device = workload->device;
    double pass = timing_cycles_each(device, device->shared_per_ns);

    timed->l1_busy = (float)(cost->passes * pass);
    timed->busy = (float)(cost->load * SCHEDULERS * timing_cycles_each(device, device->wgmma_macs_per_ns));
    timed->busy = MAX(timed->busy, SCHEDULERS * timed->l1_busy);
    timed->latency = (float)MAX(cycles(device, device->wgmma_ns) - TIMED_PRODUCT_PASSES * pass, 0);
    /* Other warpgroups fill only about half of the gap between two that ptxas has serialised. */
    if (workload->resources->serialises_products) {
        timed->latency /= 2;
        timed->busy += timed->latency;
    }
}

static double l2_share(const Workload *workload, double headroom)
{
    return MAX((double)workload->sharers / workload->device->sm_count, 1 / headroom);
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
    double ns_per_byte =
        (demand->writes ? 2 / device->dram_copy_bytes_per_ns - 1 / device->dram_read_bytes_per_ns
                        : 1 / device->dram_read_bytes_per_ns) +
        demand->dram_split * (1 / device->dram_split_bytes_per_ns - 1 / device->dram_read_bytes_per_ns);
    double played_runs = runs / (double)workload->profile->paths.count * (double)workload->blocks;

    timed->l2_busy = (float)(MAX((demand->l2_lines + demand->later_turns) * timing_cycles_each(device, line_rate),
                                 demand->l2_sectors * SECTOR_BYTES * timing_cycles_each(device, byte_rate)) *
                             l2_share(workload, LOAD_HEADROOM) / runs);
    timed->dram_busy = cycles(device, demand->dram_bytes * ns_per_byte * workload->sharers / runs);
    timed->hot_busy = cycles(device, demand->hot_ns / played_runs);
    timed->l2_chance = (float)MIN(demand->missing_requests / runs, 1);
    if (demand->l2_sectors > 0)
        timed->dram_chance = timed->l2_chance * (float)MIN(demand->dram_bytes / (demand->l2_sectors * SECTOR_BYTES), 1);
}

/* Lanes that want one word go round the loop in turn. Warps that do overlap by half, and spin in each other's way. */
static void time_swaps(const DeviceFile *device, const Demand *demand, double runs, Timed *timed)
{
    double turns = 1 + demand->repeats / runs;

    timed->kind = STEP_SWAP;
    timed->issues = (float)(SWAP_INSTRUCTIONS * turns);
    timed->busy *= SWAP_PASSES;
    timed->l1_busy =
        (float)(demand->swaps / runs * timing_cycles_each(device, device->contended_swaps_per_ns) / TIMED_SWAP_WARPS);
    timed->latency = cycles(device, turns * device->shared_swap_ns);
    timed->swap_busy = cycles(device, demand->swaps / runs * device->shared_swap_ns / 2);
}

static void time_memory(const Workload *workload, const Demand *demand, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;
    double pass = timing_cycles_each(device, demand->is_atomic ? device->shared_atomic_per_ns : device->shared_per_ns);

    timed->busy = (float)(MAX((demand->wavefronts + demand->cache_passes + demand->repeats) * pass,
                              demand->lines * timing_cycles_each(device, device->l1_lines_per_ns)) /
                          runs);
    timed->latency = cycles(device, demand->far_requests ? device->l1_ns : device->shared_ns);
    if (demand->remote_requests) {
        timed->busy +=
            (float)(demand->remote_requests / runs * timing_cycles_each(device, device->remote_shared_per_ns));
        timed->latency +=
            cycles(device, demand->remote_requests / runs * (device->remote_shared_ns - device->shared_ns));
    }
    if (demand->is_swap)
        time_swaps(device, demand, runs, timed);
    time_far(workload, demand, runs, timed);
}

/* The engine takes a pass for each line, however little of it is wanted. Neighbouring blocks that copy the same lines
 * share the answers from L2, as a multicast would have them do. */
static void time_bulk(const Workload *workload, const SimStep *step, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;
    const Demand *demand = &workload->demands[step->instr];
    double pass = timing_cycles_each(device, device->shared_per_ns);
    bool multicasts = strstr(workload->profile->code->instrs[step->instr].instr->form->spelling, "multicast");
    double paired = demand->pairable && !multicasts ? demand->paired / demand->pairable : 0;

    time_far(workload, demand, runs, timed);
    timed->l1_busy = (float)(demand->wavefronts * pass / runs);
    timed->busy = (float)(MAX(demand->wavefronts, demand->lines) * pass / runs);
    timed->l2_chance = demand->far_requests && !demand->writes;
    if (timed->l2_chance) {
        timed->l2_busy =
            (float)(demand->l2_sectors * SECTOR_BYTES * timing_cycles_each(device, device->bulk_bytes_per_ns) *
                    l2_share(workload, BULK_HEADROOM) * (1 - paired / 2) / runs);
        timed->latency = cycles(device, MAX(device->bulk_ns - device->mbarrier_ns, 0));
    } else {
        timed->latency = cycles(device, device->shared_ns);
    }
}

/* Warps pass a barrier one by one, on the way that their accesses to shared memory take. */
static void time_barrier(const DeviceFile *device, Timed *timed)
{
    timed->busy = (float)timing_cycles_each(device, device->barriers_per_ns);
    timed->latency = MAX(cycles(device, device->barrier_ns) - TIMED_BARRIER_WARPS * timed->busy, 0);
}

/* Unless it is relaxed, an arrival is a fence too. */
static float cluster_barrier_cycles(const Workload *workload, const SimStep *step)
{
    const PtxForm *form = workload->profile->code->instrs[step->instr].instr->form;
    const DeviceFile *device = workload->device;

    return cycles(device, device->cluster_barrier_ns + (ptx_has(form, MOD_RELAXED) ? 0 : device->fence_ns));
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
        timed.busy = step->cost.load * (float)timing_cycles_each(device, device->shuffle_per_ns);
        timed.latency = cycles(device, step->cost.depth * device->shuffle_ns);
        break;
    case STEP_SPILL:
    case STEP_RELOAD:
        time_spill(workload, step->cost.kind == STEP_SPILL, &timed);
        break;
    case STEP_BULK:
        time_bulk(workload, step, runs, &timed);
        break;
    case STEP_PRODUCT:
        time_product(workload, &step->cost, &timed);
        break;
    case STEP_BARRIER:
        time_barrier(device, &timed);
        break;
    case STEP_MBARRIER:
        timed.latency = cycles(device, device->shared_ns);
        break;
    case STEP_CLUSTER_BARRIER:
        timed.latency = cluster_barrier_cycles(workload, step);
        break;
    case STEP_FAR_FENCE:
        timed.latency = cycles(device, device->fence_ns);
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
