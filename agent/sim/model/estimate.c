/* Samples the launch, replays the sample on one multiprocessor, and names what that found busiest. */
#include "agent/sim/model/estimate.h"

#include "agent/sim/model/replay.h"
#include "agent/sim/run/grid.h"

/* L1 and shared memory are one store, which is this much larger than the most that can be shared. */
enum { LEAST_L1_BYTES = 28 * 1024 };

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

/* Returns the wavefronts, for which there is no counter. */
static double count(const Profile *profile, const Demand *demands, double scale, Estimate *estimate)
{
    double by_unit[UNIT_COUNT] = {0}, wavefronts = 0;

    for (size_t b = 0; b < profile->code->blocks.count; b++) {
        VEC_FOR_EACH (step, profile->code->blocks.items[b]) {
            by_unit[step->cost.unit] += scale * (double)profile->entries[b] * MIN(step->cost.issues, step->cost.load);
            estimate->instructions += scale * (double)profile->entries[b] * step->cost.issues;
        }
    }
    for (const Demand *demand = demands; demand < demands + profile->code->instrs; demand++) {
        wavefronts += scale * demand->wavefronts;
        estimate->bank_conflicts += scale * demand->conflicts;
        estimate->l1_sectors += scale * demand->sectors;
        estimate->l2_sectors += scale * demand->l2_sectors;
        estimate->dram_bytes += scale * demand->dram_bytes;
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
    return wavefronts;
}

static void conclude(const Workload *workload, uint64_t blocks, Estimate *estimate)
{
    const DeviceFile *device = workload->device;
    const Profile *profile = workload->profile;
    Replayed replayed = model_replay(workload);
    double wavefronts = count(profile, workload->demands, (double)blocks / (double)profile->paths.count, estimate);
    double ns = replayed.cycles / device->cycles_per_ns, starting_ns = (double)blocks / device->blocks_per_ns;
    double contended_ns = traffic_contention(profile->traffic, blocks) / device->contended_atomics_per_ns;

    estimate->time_us = (device->launch_ns + MAX(ns, contended_ns)) / 1000;
    if (MAX(ns, contended_ns) < device->launch_ns)
        estimate->bottleneck = "launch overhead";
    else if (contended_ns > ns)
        estimate->bottleneck = "atomics on one word";
    else if (starting_ns > 0.9 * ns)
        estimate->bottleneck = "starting blocks";
    else
        estimate->bottleneck = name_bottleneck(&replayed, estimate, wavefronts);
}

static bool explain_failure(const Profile *profile, const SimReport *report, Error *err)
{
    if (report->status == STATUS_TIMEOUT && profile_is_spent(profile))
        return error_input(
            err, "a sampled block outran the model's budget of %d million warp instructions, or waits for another",
            PROFILE_BUDGET / 1000000);
    return error_input(err, "a sampled block failed: %s", report->message);
}

bool sim_estimate(Sim *sim, const SimLaunch *launch, const DeviceFile *device, const Resources *resources,
                  Estimate *estimate, Error *err)
{
    const Program *program = sim_prepare(sim, launch, err);
    const ArchLimits *arch = arch_limits(arch_number(device->arch));
    uint64_t blocks = dim3_count(launch->grid),
             shared = (uint64_t)resources->shared_bytes + launch->dynamic_shared_bytes;
    unsigned threads = (unsigned)dim3_count(launch->block);
    Workload workload = {.device = device, .warps = (threads + LANES - 1) / LANES};
    SimReport report;

    if (!program)
        return false;
    if (program->unmodelled)
        return error_input(err, "the model does not know the time of `%s`", program->unmodelled->spelling);
    if (dim3_count(sim_cluster_shape(program, launch)) > 1)
        return error_input(err, "the model samples blocks, and those of a cluster wait for each other");
    workload.blocks = (blocks + device->sm_count - 1) / device->sm_count;
    workload.sharers = (unsigned)((blocks + workload.blocks - 1) / workload.blocks);
    workload.resident = (unsigned)MIN(occupancy_blocks(arch, threads, resources->registers, shared), workload.blocks);
    if (!workload.resident)
        return error_input(err, "a block of %u threads with %u registers each does not fit on %s", threads,
                           resources->registers, device->name);

    double l1_bytes =
        LEAST_L1_BYTES + arch->shared_bytes - (double)(shared + arch->reserved_shared_bytes) * workload.resident;
    double spilled_bytes = (double)MIN(resources->spill_stores, resources->stack_bytes) * threads * workload.resident;
    Code *code = code_new(program, sim->module->functions.count, resources);
    Profile *profile =
        profile_new(code, traffic_new(code, sim, l1_bytes, workload.resident * workload.warps), launch->grid);

    sim_launch_watched(sim, launch, &profile->watcher, &report);
    bool sampled = report.status == STATUS_PASS || explain_failure(profile, &report, err);
    if (sampled) {
        workload.profile = profile;
        workload.demands =
            traffic_settle(profile->traffic, blocks, device->l2_mb * 1048576.0,
                           (double)resources->stack_bytes * threads * workload.resident * workload.sharers);
        workload.spill_miss_rate = spilled_bytes > l1_bytes ? 1 - l1_bytes / spilled_bytes : 0;
        *estimate = (Estimate){0};
        conclude(&workload, blocks, estimate);
    }
    profile_free(profile);
    code_free(code);
    return sampled;
}
