/* Samples the launch, replays the sample on one multiprocessor, and names what that found busiest. */
#include "agent/sim/model/estimate.h"

#include "agent/sim/model/sites.h"
#include "agent/sim/run/grid.h"

#include <math.h>

/* L1 and shared memory are one store, which is this much larger than the most that can be shared. */
enum { LEAST_L1_BYTES = 28 * 1024 };

/* A cluster lies within one group of multiprocessors, so those of more than two blocks leave some of them over. */
#define USABLE_BY_CLUSTERS 0.905

/* Latencies of L2 from one block's write until another, which polls, has seen it. */
#define HOP_LATENCIES 3.25

/* Below this, no unit is busy enough to blame. */
#define SATURATED 0.65

static const char *name_bottleneck(const Replayed *replayed, const Estimate *estimate, double wavefronts)
{
    static const char *const names[BUSY_COUNT] = {
        [BUSY_ISSUE] = "instruction issue", [UNIT_FP32] = "fp32 arithmetic",
        [UNIT_LOGIC] = "integer logic",     [UNIT_MULTIPLY] = "integer multiplies",
        [UNIT_FP64] = "fp64 arithmetic",    [UNIT_SPECIAL] = "special functions",
        [UNIT_TENSOR] = "tensor cores",     [UNIT_MEMORY] = "L1 and shared memory",
        [BUSY_L2] = "L2 traffic",           [BUSY_DRAM] = "DRAM bandwidth",
        [BUSY_HOT] = "atomics on one word", [BUSY_ENGINE] = "bulk copies",
    };
    unsigned busiest = 0;

    for (unsigned i = 1; i < BUSY_COUNT; i++)
        busiest = replayed->busy[i] > replayed->busy[busiest] ? i : busiest;
    if (replayed->busy[busiest] < SATURATED)
        return "latency";
    if (busiest == BUSY_ISSUE && replayed->busy[UNIT_FP32] > SATURATED)
        return names[UNIT_FP32];
    return busiest == UNIT_MEMORY && estimate->bank_conflicts > wavefronts / 3 ? "bank conflicts" : names[busiest];
}

static void count_instructions(const Profile *profile, double scale, Estimate *estimate)
{
    double by_unit[UNIT_COUNT] = {0};

    for (size_t s = 0; s < profile->code->stretches.count; s++) {
        VEC_FOR_EACH (step, profile->code->stretches.items[s]) {
            by_unit[step->cost.unit] += scale * (double)profile->visits[s] * MIN(step->cost.issues, step->cost.load);
            estimate->instructions += scale * (double)profile->visits[s] * step->cost.issues;
        }
    }
    estimate->sampled_blocks = (double)profile->paths.count;
    estimate->fp32_instructions = by_unit[UNIT_FP32];
    estimate->logic_instructions = by_unit[UNIT_LOGIC];
    estimate->multiply_instructions = by_unit[UNIT_MULTIPLY];
    estimate->fp64_instructions = by_unit[UNIT_FP64];
    estimate->special_instructions = by_unit[UNIT_SPECIAL];
    estimate->tensor_instructions = by_unit[UNIT_TENSOR];
    estimate->memory_instructions = by_unit[UNIT_MEMORY];
    estimate->active_lanes = (double)profile->thread_instructions / (double)MAX(profile->warp_instructions, 1);
}

/* Returns the wavefronts, for which there is no counter. */
static double add_up_sites(Sites sites, Estimate *estimate)
{
    double wavefronts = 0;

    VEC_FOR_EACH (site, sites) {
        wavefronts += site->wavefronts;
        estimate->bank_conflicts += site->conflicts;
        estimate->l1_sectors += site->sectors;
        estimate->l2_sectors += site->l2_sectors;
        estimate->dram_bytes += site->dram_bytes;
        estimate->flops += site->flops;
        estimate->fp64_flops += site->instr->form->types[0] == TYPE_F64 ? site->flops : 0;
        estimate->tensor_flops += text_equal(site->unit, "tensor") ? site->flops : 0;
    }
    return wavefronts;
}

/* Blocks that each need a result of those before them go in convoy, so nothing hides the time that it takes to travel.
 * Each is taken to look back while it waits, as in a one-pass scan: the result then gets `words` further with each hop.
 */
static double handover_ns(const Workload *workload)
{
    const DeviceFile *device = workload->device;
    double words = MAX(traffic_handover_words(workload->profile->traffic), workload->profile->from_start);
    double hops = words ? sqrt(2.0 * workload->resident * workload->sharers / words) : 0;

    return (double)workload->blocks / workload->resident * hops * HOP_LATENCIES * device->l2_ns;
}

static Sites conclude(Arena *arena, const Workload *workload, uint64_t blocks, Estimate *estimate)
{
    const DeviceFile *device = workload->device;
    const Profile *profile = workload->profile;
    const TimedStretch *stretches = timing_new(profile->code->arena, workload);
    Replayed replayed = model_replay(workload, stretches);
    Sites sites = sites_list(arena, workload, stretches, &replayed, blocks);
    double waiting_ns = handover_ns(workload), ns = replayed.cycles / device->cycles_per_ns + waiting_ns;
    double starting_ns = (double)blocks / device->blocks_per_ns;

    *estimate = (Estimate){.time_us = (device->launch_ns + ns) / 1000,
                           .resident_blocks = workload->resident,
                           .resident_warps = workload->resident * workload->warps,
                           .bytes = traffic_bytes(profile->traffic, dim3_count(profile->grid))};
    count_instructions(profile, (double)blocks / (double)profile->paths.count, estimate);
    estimate->bottleneck = name_bottleneck(&replayed, estimate, add_up_sites(sites, estimate));
    if (ns < device->launch_ns)
        estimate->bottleneck = "launch overhead";
    else if (waiting_ns > ns / 2)
        estimate->bottleneck = "waiting for other blocks";
    else if (starting_ns > 0.9 * ns && replayed.busy[BUSY_HOT] < 0.9)
        estimate->bottleneck = "starting blocks";
    return sites;
}

static bool explain_failure(const Profile *profile, const SimReport *report, Error *err)
{
    if (report->status == STATUS_TIMEOUT && profile_is_stalled(profile))
        return error_input(err, "the model samples blocks, and one waits for a later one");
    if (report->status == STATUS_TIMEOUT && profile_is_spent(profile))
        return error_input(err, "a sampled block outran the model's budget of %d million warp instructions",
                           PROFILE_BUDGET / 1000000);
    return error_input(err, "a sampled block failed: %s", report->message);
}

/* Divides the launch among the multiprocessors. */
static bool share_out(const SimLaunch *launch, Dim3 cluster, uint64_t shared, Workload *workload, Error *err)
{
    const DeviceFile *device = workload->device;
    uint64_t blocks = dim3_count(launch->grid);
    unsigned threads = (unsigned)dim3_count(launch->block), registers = workload->resources->registers;
    unsigned usable =
        dim3_count(cluster) > 2 ? (unsigned)ceil(USABLE_BY_CLUSTERS * device->sm_count) : device->sm_count;
    uint64_t fitting = launch->resident_blocks
                           ? MAX(launch->resident_blocks / device->sm_count, 1)
                           : occupancy_blocks(arch_limits(arch_number(device->arch)), threads, registers, shared);

    workload->warps = (threads + LANES - 1) / LANES;
    workload->blocks = (blocks + usable - 1) / usable;
    workload->sharers = (unsigned)((blocks + workload->blocks - 1) / workload->blocks);
    workload->resident = (unsigned)MIN(fitting, workload->blocks);
    return workload->resident || error_input(err, "a block of %u threads with %u registers each does not fit on %s",
                                             threads, registers, device->name);
}

/* NULL if it fails. Blocks that wait for earlier ones, as in a one-pass scan, are sampled from the grid's start. */
static Profile *take_sample(Sim *sim, const SimLaunch *launch, const Code *code, Dim3 cluster, Caches caches,
                            Error *err)
{
    for (bool from_start = false;; from_start = true) {
        Profile *profile = profile_new(code, traffic_new(code, sim, caches), launch->grid,
                                       dim3_count(cluster) ? cluster : (Dim3){1, 1, 1});
        SimReport report;

        profile->from_start = from_start;
        sim_launch_watched(sim, launch, &profile->watcher, &report);
        if (report.status == STATUS_PASS) {
            profile_finish(profile);
            return profile;
        }
        explain_failure(profile, &report, err);

        bool tries_again = !from_start && profile_is_stalled(profile);
        profile_free(profile);
        if (!tries_again)
            return NULL;
    }
}

bool sim_estimate_sites(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                        Arena *arena, Estimate *estimate, Sites *sites, Error *err)
{
    const Program *program = sim_prepare(sim, launch, err);
    const ArchLimits *arch = arch_limits(arch_number(device->arch));
    uint64_t shared = (uint64_t)resources->shared_bytes + launch->dynamic_shared_bytes;
    Workload workload = {.device = device, .resources = resources};
    Dim3 cluster = program ? sim_cluster_shape(program, launch) : (Dim3){0};

    if (!program || !share_out(launch, cluster, shared, &workload, err))
        return false;

    double threads = (double)dim3_count(launch->block) * workload.resident;
    double l1_bytes = LEAST_L1_BYTES +
                      MAX(arch->shared_bytes - (double)(shared + arch->reserved_shared_bytes) * workload.resident, 0);
    double spilled_bytes = MIN(resources->spill_stores, resources->stack_bytes) * threads;
    Caches caches = {l1_bytes, device->l2_mb * 1048576.0, workload.resident * workload.warps, workload.sharers};
    Code *code = code_new(program, sim->module->functions.count, resources);
    Profile *profile = take_sample(sim, launch, code, cluster, caches, err);

    if (profile) {
        workload.profile = profile;
        workload.demands = traffic_settle(profile->traffic, device, dim3_count(profile->grid),
                                          resources->stack_bytes * threads * workload.sharers);
        workload.spill_miss_rate = spilled_bytes > l1_bytes ? 1 - l1_bytes / spilled_bytes : 0;
        *sites = conclude(arena, &workload, dim3_count(launch->grid), estimate);
        profile_free(profile);
    }
    code_free(code);
    return workload.demands != NULL;
}

bool sim_estimate(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                  Estimate *estimate, Error *err)
{
    Arena *arena = arena_new();
    Sites sites;
    bool done = sim_estimate_sites(sim, launch, device, resources, arena, estimate, &sites, err);

    arena_free(arena);
    return done;
}
