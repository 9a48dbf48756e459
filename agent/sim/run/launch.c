/* A launch from start to end: the checks that a driver would make, the parameters, and the report. */
#include "agent/sim/check/shadow.h"
#include "agent/sim/decode/program.h"
#include "agent/sim/frame.h"
#include "agent/sim/run/grid.h"
#include "agent/sim/trail.h"
#include "common/base/clock.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/cluster.h"

#include <math.h>
#include <stdio.h>

enum { LARGEST_SHARED_BYTES = 227 * 1024 };

/* Once abandoned attempts have run so many, the next that is abandoned is the last. */
enum { MAX_WASTED_INSTRUCTIONS = 1 << 24 };

static bool check_shape(const SimLaunch *request, const PtxFunction *entry, Error *err)
{
    Dim3 grid = request->grid, block = request->block, required = entry->reqntid;

    if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || MAX(grid.y, grid.z) > MAX_GRID_HEIGHT)
        return error_input(err, "a grid cannot be %u x %u x %u; the most is %d x %d x %d", grid.x, grid.y, grid.z,
                           INT32_MAX, MAX_GRID_HEIGHT, MAX_GRID_HEIGHT);
    if (MAX(block.x, block.y) > MAX_BLOCK_THREADS || block.z > MAX_BLOCK_DEPTH || !dim3_count(block) ||
        dim3_count(block) > MAX_BLOCK_THREADS)
        return error_input(err, "a block cannot be %u x %u x %u; it holds 1 to %d threads, at most %d deep", block.x,
                           block.y, block.z, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH);
    if (entry->maxntid.x && dim3_count(block) > dim3_count(entry->maxntid))
        return error_input(err, "the block has %u threads, and the kernel's launch bound is %u",
                           (unsigned)dim3_count(block), (unsigned)dim3_count(entry->maxntid));
    if (required.x && (required.x != block.x || required.y != block.y || required.z != block.z))
        return error_input(err, "the block is %u x %u x %u, and the kernel requires %u x %u x %u", block.x, block.y,
                           block.z, required.x, required.y, required.z);
    return true;
}

static bool check_shared(const Sim *sim, const Program *program, const SimLaunch *request, Error *err)
{
    const ArchLimits *arch = arch_limits(sim->options.sm);
    unsigned most = arch ? arch->shared_bytes - arch->reserved_shared_bytes : LARGEST_SHARED_BYTES;

    if ((uint64_t)program->static_shared_bytes + request->dynamic_shared_bytes > most)
        return error_input(err,
                           "%u static and %u dynamic bytes of shared memory exceed the %u that sm_%u gives a block",
                           program->static_shared_bytes, request->dynamic_shared_bytes, most, sim->options.sm);
    return true;
}

Dim3 sim_cluster_shape(const Program *program, const SimLaunch *request)
{
    return request->cluster.x ? request->cluster : ptx_required_cluster(program->entry->function);
}

const Program *sim_prepare(Sim *sim, const SimLaunch *request, Error *err)
{
    const PtxFunction *entry = ptx_find_function(sim->module, request->entry);

    if (!entry || !entry->is_entry || !entry->has_body) {
        error_input(err, "the module has no kernel named %s", request->entry);
        return NULL;
    }
    if (!check_shape(request, entry, err) ||
        !cluster_check(request->cluster, ptx_required_cluster(entry), request->grid, sim->options.sm, err))
        return NULL;
    if (!sim->programs[entry->id])
        sim->programs[entry->id] = program_new(sim, entry, err);

    const Program *program = sim->programs[entry->id];
    return program && check_shared(sim, program, request, err) ? program : NULL;
}

static SimRun *launch_new(Sim *sim, const Program *program, const SimLaunch *request)
{
    SimRun *launch = sim_allocate(sizeof *launch);
    Dim3 block = request->block;

    launch->sim = sim;
    launch->program = program;
    launch->grid = request->grid;
    launch->block = block;
    launch->cluster = sim_cluster_shape(program, request);
    launch->has_explicit_cluster = launch->cluster.x;
    launch->cluster = launch->cluster.x ? launch->cluster : (Dim3){1, 1, 1};
    launch->threads = (unsigned)dim3_count(block);
    launch->warps = (launch->threads + LANES - 1) / LANES;
    launch->dynamic_shared_bytes = request->dynamic_shared_bytes;
    launch->resident_limit =
        request->resident_blocks ? MAX(request->resident_blocks / dim3_count(launch->cluster), 1) : UINT64_MAX;
    launch->cooperative = request->cooperative;
    launch->deadline = request->timeout_seconds > 0 ? clock_seconds() + request->timeout_seconds : INFINITY;
    for (unsigned t = 0; t < launch->threads; t++) {
        Row *ids = launch->thread_ids[t / LANES];
        ids[0].lane[t % LANES] = t % block.x;
        ids[1].lane[t % LANES] = t / block.x % block.y;
        ids[2].lane[t % LANES] = t / block.x / block.y;
    }
    return launch;
}

static void run_again(SimRun *launch, bool follow_all, SimReport *report)
{
    shadow_rewind(launch->shadow, follow_all);
    text_free(&launch->sim->printed);
    *report = (SimReport){.status = STATUS_PASS};
    launch->host_threads = launch->needs_one_thread ? 1 : launch->host_threads;
    launch->abandoned = false;
    sim_run_grid(launch, report);
}

/* One host thread always finds the same race first. It finds none if the race needs another order of the blocks. */
static void find_first_race(SimRun *launch, SimReport *report)
{
    SimReport alone;

    launch->needs_one_thread = true;
    do
        run_again(launch, false, &alone);
    while (launch->abandoned);
    if (alone.status == STATUS_FAULT)
        *report = alone;
}

static void run_checked(SimRun *launch, SimReport *report)
{
    uint64_t wasted = 0;

    launch->shadow = shadow_new(launch->sim);
    sim_run_grid(launch, report);
    while (launch->abandoned) {
        bool follow_all = wasted > MAX_WASTED_INSTRUCTIONS;
        wasted += report->thread_instructions;
        run_again(launch, follow_all, report);
    }
    if (report->status == STATUS_FAULT && launch->blocks_raced && launch->host_threads > 1)
        find_first_race(launch, report);
    shadow_free(launch->shadow);
}

static void run(Sim *sim, const Program *program, const SimLaunch *request, Watcher *watcher, SimReport *report)
{
    SimRun *launch = launch_new(sim, program, request);
    uint8_t *params = sim_allocate(program->param_bytes);
    uint32_t grid_sync[2] = {sizeof grid_sync, 0}; /* as cooperative groups expect it: its size, then a counter */

    for (size_t i = 0; i < program->params.count; i++)
        memcpy(params + program->params.items[i].offset, request->args[i], program->params.items[i].size);
    sim->regions.items[REGION_PARAMS] =
        (Region){.name = "the parameters", .space = SPACE_PARAM, .bytes = params, .size = program->param_bytes};
    sim->regions.items[REGION_GRID_SYNC] = (Region){
        .name = "the grid's barrier", .space = SPACE_GLOBAL, .bytes = (uint8_t *)grid_sync, .size = sizeof grid_sync};
    launch->watcher = watcher;
    launch->checked = sim->options.all_checks && !watcher;
    launch->observed = watcher != NULL;
    VEC_FOR_EACH (region, sim->regions)
        launch->observed |= region->fill != NULL;
    launch->earlier = sim->trail;
    sim->trail = launch->trail = launch->checked && request->next_is_early ? trail_new(sim, program) : NULL;
    launch->host_threads = launch->observed ? 1 : MAX(sim->options.threads, 1);
    if (launch->checked)
        run_checked(launch, report);
    else
        sim_run_grid(launch, report);
    sim->regions.items[REGION_PARAMS] = sim->regions.items[REGION_GRID_SYNC] = sim->regions.items[REGION_NULL];
    trail_free(launch->earlier);
    free(params);
    free(launch);
}

void sim_launch_watched(Sim *sim, const SimLaunch *request, Watcher *watcher, SimReport *report)
{
    double start = clock_seconds();
    Error err;

    *report = (SimReport){.status = STATUS_PASS};
    text_free(&sim->printed);
    const Program *program = sim_prepare(sim, request, &err);
    if (!program) {
        report->status = STATUS_LAUNCH_ERROR;
        snprintf(report->message, sizeof report->message, "%.1000s", err.text);
        return;
    }
    if (dim3_count(sim_cluster_shape(program, request)) > 1 && program->shared.count > MAX_ARRAYS_IN_CLUSTER) {
        report->status = STATUS_UNSUPPORTED;
        snprintf(report->message, sizeof report->message,
                 "the simulator has a limit of %d shared arrays in a kernel with clusters", MAX_ARRAYS_IN_CLUSTER);
        return;
    }
    run(sim, program, request, watcher, report);
    report->contracted = program->contracted;
    report->approximated = program->approximated;
    report->printed = sim->printed.data;
    report->seconds = clock_seconds() - start;
}

void sim_launch(Sim *sim, const SimLaunch *launch, SimReport *report)
{
    sim_launch_watched(sim, launch, NULL, report);
}
