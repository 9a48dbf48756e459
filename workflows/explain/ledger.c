#include "workflows/explain/ledger.h"

#include "agent/run/sim_device.h"
#include "agent/run/sim_estimate.h"
#include "agent/sim/model/estimate.h"

#include <math.h>
#include <string.h>

enum { SECTOR_BYTES = 32, SECTORS_PER_LINE = 4, MOST_CALL_DEPTH = 8 };

typedef struct {
    Arena *arena;
    Ledger *ledger;
    DeviceFile device;
    json_t *entries; /* by line: its place in the ledger */
    double lanes, product_runs, longest_us;
} Bookkeeper;

bool ledger_is_product(const PtxInstr *instr)
{
    return text_starts_with(instr->form->spelling, "wgmma.mma_async");
}

bool ledger_is_double(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    bool only_moves = form->op == OP_LD || form->op == OP_ST || form->op == OP_MOV || form->op == OP_SELP;

    return !only_moves && (form->types[0] == TYPE_F64 || (form->op == OP_CVT && form->types[1] == TYPE_F64));
}

static bool calls(const PtxInstr *instr, const PtxFunction *function)
{
    for (unsigned i = 0; instr->form->op == OP_CALL && i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_FUNCTION && instr->operands[i].function == function)
            return true;
    return false;
}

/* A library's function that is not inlined has no line of the user's, so it goes to the line that calls it most. */
static SourceLine line_of_caller(const Bookkeeper *keeper, Sites sites, const PtxFunction *function)
{
    SourceLine at = {0};

    for (unsigned depth = 0; function && !function->is_entry && !at.line && depth < MOST_CALL_DEPTH; depth++) {
        const Site *most = NULL;
        VEC_FOR_EACH (site, sites)
            most = calls(site->instr, function) && (!most || site->runs > most->runs) ? site : most;
        at = most ? specimen_line_of(keeper->ledger->specimen, most->instr) : at;
        function = most ? most->function : NULL;
    }
    return at;
}

static Entry *entry_at(Bookkeeper *keeper, SourceLine at)
{
    Ledger *ledger = keeper->ledger;
    char key[48];

    snprintf(key, sizeof key, "%p %u", (const void *)at.source, at.line);
    if (!json_object_get(keeper->entries, key)) {
        json_set_int(keeper->entries, key, (int64_t)ledger->entries.count);
        VEC_PUSH(keeper->arena, ledger->entries, (Entry){.at = at});
    }
    return &ledger->entries.items[json_get_int(keeper->entries, key)];
}

static Activity activity_of(const Site *site)
{
    PtxOpcode op = site->instr->form->op;

    if (site->is_spill)
        return ACTIVITY_SPILL;
    if (op == OP_ATOM || op == OP_RED)
        return ACTIVITY_ATOMIC;
    if (op == OP_BAR || op == OP_BARRIER)
        return ACTIVITY_BARRIER;
    if (site->requests > 0 && !text_equal(site->unit, "tensor"))
        return site->space == SPACE_LOCAL    ? ACTIVITY_LOCAL
               : site->space == SPACE_SHARED ? ACTIVITY_SHARED
                                             : ACTIVITY_GLOBAL_FAR;
    return ledger_is_double(site->instr) ? ACTIVITY_FP64 : ACTIVITY_COMPUTE;
}

static Part part_of(const Site *site)
{
    static const char *const units[PART_COUNT] = {
        [PART_FP32] = "fp32",       [PART_LOGIC] = "logic",   [PART_MULTIPLY] = "multiply", [PART_FP64] = "fp64",
        [PART_SPECIAL] = "special", [PART_TENSOR] = "tensor", [PART_L1] = "memory"};

    for (Part part = 0; part < PART_COUNT; part++)
        if (text_equal(units[part], site->unit))
            return part;
    return PART_ISSUE;
}

static void add_amounts(Tally *tally, double done, double tidy, double active)
{
    tally->done += done;
    tally->tidy += fmin(tidy, done);
    tally->needed += fmin(tidy, done) * active;
}

static void add_site(Entry *entry, const Site *site, Activity activity, double weight)
{
    bool is_global = activity == ACTIVITY_GLOBAL_FAR, is_access = is_global || activity == ACTIVITY_SHARED;
    Tally *own = &entry->tallies[activity], *issued = is_access ? &entry->tallies[ACTIVITY_COMPUTE] : own;
    Tally *near = is_global ? &entry->tallies[ACTIVITY_GLOBAL_NEAR] : own;
    double active = site->runs > 0 ? fmax(site->lanes / site->runs, 1) / WARP_THREADS : 1;
    double touched = weight * (site->sectors + site->lines);
    /* A request that merely straddles two lines is coalesced. */
    double least =
        weight * (site->least_sectors + fmin(site->lines, site->requests + site->least_sectors / SECTORS_PER_LINE));

    issued->us[PART_ISSUE] += weight * site->issue_us;
    add_amounts(issued, weight * site->instructions, weight * site->instructions, active);
    near->us[part_of(site)] += weight * site->unit_us;
    own->us[PART_L2] += weight * site->l2_us;
    own->us[PART_DRAM] += weight * site->dram_us;
    own->us[PART_HOT_WORD] += weight * site->contention_us;
    own->us[PART_WAIT] += weight * site->wait_us;
    if (activity == ACTIVITY_SHARED)
        add_amounts(own, weight * site->wavefronts, weight * (site->wavefronts - site->conflicts), active);
    if (activity == ACTIVITY_ATOMIC)
        add_amounts(own, touched + weight * site->repeats, 0, 1);
    if (is_global) {
        /* Gaps that idle lanes leave are divergence. Beyond L1, a lane that is idle moves nothing. */
        double tidy = fmin(touched, least / active);
        add_amounts(near, touched, tidy, active);
        add_amounts(own, touched, tidy, fmin(least / fmax(tidy, 1e-9), 1));
    }
}

static void add_figures(Bookkeeper *keeper, const Site *site, Activity activity, double weight)
{
    Ledger *ledger = keeper->ledger;
    double *figures = ledger->figures;
    bool is_global = activity == ACTIVITY_GLOBAL_FAR, is_atomic = activity == ACTIVITY_ATOMIC;

    figures[CAUSE_INSTRUCTIONS] += weight * site->instructions;
    keeper->lanes += site->runs > 0 ? weight * site->instructions * site->lanes / site->runs : 0;
    figures[CAUSE_CONFLICTS] += weight * site->conflicts;
    figures[CAUSE_UNCOALESCED] += is_global ? weight * site->sectors : 0;
    ledger->least_sectors += is_global ? weight * site->least_sectors : 0;
    figures[CAUSE_TRAFFIC] += is_global ? weight * site->l2_sectors * SECTOR_BYTES : 0;
    ledger->dram_bytes += is_global ? weight * site->dram_bytes : 0;
    figures[CAUSE_LATENCY] += is_global ? weight * site->wait_us : 0;
    figures[CAUSE_FP64] += activity == ACTIVITY_FP64 ? weight * site->instructions : 0;
    figures[CAUSE_LOCAL] += activity == ACTIVITY_LOCAL ? weight * site->requests : 0;
    figures[CAUSE_BARRIERS] += activity == ACTIVITY_BARRIER ? weight * site->runs : 0;
    figures[CAUSE_ATOMICS] += is_atomic ? weight * site->lanes : 0;
    ledger->global_atomics += is_atomic && site->space != SPACE_SHARED ? weight * site->lanes : 0;
    ledger->flops += weight * site->flops;
    ledger->requests += weight * site->requests;
    ledger->hot_atomics += weight * site->hot_atomics;
}

static void note_runs(Bookkeeper *keeper, const Site *site, SourceLine at, const SampledLaunch *sample)
{
    Ledger *ledger = keeper->ledger;

    while (ledger->runs.count <= site->instr->line)
        VEC_PUSH(keeper->arena, ledger->runs, 0);
    ledger->runs.items[site->instr->line] += sample->weight * site->runs;
    if (!ledger_is_product(site->instr))
        return;
    ledger->figures[CAUSE_SERIALISED] +=
        sample->kernel->resources.serialises_products ? sample->weight * site->runs : 0;
    if (site->runs > keeper->product_runs) {
        keeper->product_runs = site->runs;
        ledger->product = at;
    }
}

static const char *name_limit(const Bookkeeper *keeper, const SampledLaunch *sample)
{
    const ArchLimits *arch = arch_limits(arch_number(keeper->device.arch));
    const Resources *used = &sample->kernel->resources;
    unsigned threads = (unsigned)dim3_count(sample->launch.block);
    uint64_t shared = (uint64_t)used->shared_bytes + sample->launch.dynamic_shared_bytes;
    uint64_t blocks = dim3_count(sample->launch.grid);
    unsigned fit = occupancy_blocks(arch, threads, used->registers, shared);

    if (blocks < (uint64_t)fit * keeper->device.sm_count)
        return arena_printf(keeper->arena, "a grid of %s block%s of %u threads",
                            cause_format_figure(keeper->arena, (double)blocks), blocks == 1 ? "" : "s", threads);
    if (occupancy_blocks(arch, threads, used->registers, 0) > fit)
        return arena_printf(keeper->arena, "%s bytes of shared memory a block",
                            cause_format_figure(keeper->arena, (double)shared));
    if (occupancy_blocks(arch, threads, 0, shared) > fit)
        return arena_printf(keeper->arena, "%u registers a thread", used->registers);
    return arena_printf(keeper->arena, "blocks of %u threads", threads);
}

/* The launch that stands for the most time gives the occupancy. */
static void add_launch(Bookkeeper *keeper, const SampledLaunch *sample, const Estimate *estimate)
{
    const DeviceFile *device = &keeper->device;
    Ledger *ledger = keeper->ledger;
    double each = (double)dim3_count(sample->launch.grid) / device->sm_count;

    ledger->time_us += sample->weight * estimate->time_us;
    ledger->launch_us += sample->weight * device->launch_ns / 1000;
    ledger->figures[CAUSE_BLOCKS] += sample->weight * (double)dim3_count(sample->launch.grid);
    ledger->starting_us = ledger->figures[CAUSE_BLOCKS] / device->blocks_per_ns / 1000;
    ledger->figures[CAUSE_LAUNCHES] += sample->weight;
    if (sample->weight * estimate->time_us <= keeper->longest_us)
        return;
    keeper->longest_us = sample->weight * estimate->time_us;
    ledger->evenness = each / ceil(each);
    ledger->figures[CAUSE_OCCUPANCY] = estimate->resident_warps * fmin(each / estimate->resident_blocks, 1) /
                                       arch_limits(arch_number(device->arch))->warps;
    ledger->limit = name_limit(keeper, sample);
}

static bool add_sample(void *context, const SampledLaunch *sample, Error *err)
{
    Bookkeeper *keeper = context;
    const PtxFunction *function = NULL;
    SourceLine last = {0};
    Estimate estimate;
    Sites sites = {0};

    if (!sim_estimate_sites(sample->sim, &sample->launch, &keeper->device, &sample->kernel->resources, keeper->arena,
                            &estimate, &sites, err))
        return false;
    add_launch(keeper, sample, &estimate);
    VEC_FOR_EACH (site, sites) {
        SourceLine at = specimen_line_of(keeper->ledger->specimen, site->instr);
        Activity activity = activity_of(site);
        if (site->function != function)
            last = line_of_caller(keeper, sites, function = site->function);
        /* What the compiler made up, such as the slow path of a division, goes with the line before it. */
        last = at.line ? at : last;
        at = site->is_spill ? (SourceLine){0} : last;
        add_site(entry_at(keeper, at), site, activity, sample->weight);
        add_figures(keeper, site, activity, sample->weight);
        if (!site->is_spill)
            note_runs(keeper, site, at, sample);
    }
    return true;
}

bool ledger_make(Arena *arena, const Specimen *specimen, Ledger *ledger, Error *err)
{
    Bookkeeper keeper = {.arena = arena, .ledger = ledger, .entries = json_object()};
    Sim *sim = sim_device_load(&specimen->order, &specimen->ptx, err);

    *ledger = (Ledger){.specimen = specimen};
    ledger->is_other_device = !sim_choose_like_device(arena, &specimen->order, &keeper.device);
    ledger->device = keeper.device.name;
    bool ok = sim && sim_visit_launches(sim, &specimen->order, add_sample, &keeper, err);
    ledger->figures[CAUSE_DIVERGENCE] = keeper.lanes / fmax(ledger->figures[CAUSE_INSTRUCTIONS], 1);
    ledger->figures[CAUSE_SPILLS] = fmax(specimen->result.spill_stores + specimen->result.spill_loads, 0);
    json_decref(keeper.entries);
    sim_free(sim);
    return ok;
}
