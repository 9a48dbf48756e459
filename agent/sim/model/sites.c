#include "agent/sim/model/sites.h"

#define X(id, name) name,
static const char *const unit_names[] = {UNITS(X)};
#undef X

/* From the sample's totals to the launch's. */
typedef struct {
    double counts;
    double busy_us;   /* for cycles of the multiprocessor that was played */
    double waited_us; /* for cycles of its warps in the replay */
} Scales;

static void count_accesses(Site *site, const Demand *demand, double scale)
{
    site->space = demand->space;
    site->writes = demand->writes;
    site->requests = scale * demand->requests;
    site->wavefronts = scale * demand->wavefronts;
    site->conflicts = scale * demand->conflicts;
    site->lines = scale * demand->lines;
    site->sectors = scale * demand->sectors;
    site->least_sectors = scale * demand->least_sectors;
    site->l2_sectors = scale * demand->l2_sectors;
    site->dram_bytes = scale * demand->dram_bytes;
    site->repeats = scale * demand->repeats;
    site->hot_atomics = demand->hot_atomics;
}

static Site open_site(const Workload *workload, uint32_t index, bool is_spill, double scale)
{
    const SimInstr *instr = &workload->profile->code->instrs[index];
    Tally tally = profile_tally(workload->profile, index);
    Site site = {.instr = instr->instr,
                 .function = instr->function,
                 .line = instr->line,
                 .unit = unit_names[is_spill ? UNIT_MEMORY : code_cost(instr->instr).unit],
                 .is_spill = is_spill,
                 .space = SPACE_LOCAL,
                 .runs = scale * (double)tally.runs,
                 .lanes = scale * (double)tally.lanes};

    if (!is_spill) {
        site.flops = site.lanes * code_flops(instr->instr);
        count_accesses(&site, &workload->demands[index], scale);
    }
    return site;
}

static void add_step(Site *site, const Timed *step, double visits, double runs, const Scales *scales)
{
    double busy_us = runs * scales->busy_us;

    site->instructions += scales->counts * visits * step->issues;
    site->issue_us += scales->busy_us * visits * step->issues / SCHEDULERS;
    site->unit_us += busy_us * step->busy / (step->unit == UNIT_MEMORY ? 1 : SCHEDULERS);
    site->l2_us += busy_us * step->l2_busy;
    site->dram_us += busy_us * step->dram_busy;
    site->contention_us += busy_us * (step->hot_busy + step->swap_busy);
    site->wait_us += scales->waited_us * step->waited;
}

Sites sites_list(Arena *arena, const Workload *workload, const TimedStretch *stretches, const Replayed *replayed,
                 uint64_t blocks)
{
    const Profile *profile = workload->profile;
    const Code *code = profile->code;
    double sampled = (double)profile->paths.count, cycles_per_us = 1000 * workload->device->cycles_per_ns;
    Scales scales = {(double)blocks / sampled, (double)workload->blocks / sampled / cycles_per_us,
                     replayed->scale / (workload->resident * workload->warps) / cycles_per_us};
    /* For each instruction and then its spills: 1 + the place of its site. */
    size_t *places = memory_new(2 * (size_t)code->instr_count + 1, sizeof(size_t));
    Sites sites = {0};

    for (uint32_t i = 0; i < code->instr_count; i++) {
        if (profile_tally(profile, i).runs) {
            VEC_PUSH(arena, sites, open_site(workload, i, false, scales.counts));
            places[2 * (size_t)i] = sites.count;
        }
    }
    for (size_t s = 0; s < code->stretches.count; s++) {
        for (size_t i = 0; profile->visits[s] && i < code->stretches.items[s].count; i++) {
            const SimStep *step = &code->stretches.items[s].items[i];
            bool is_spill = step->cost.kind == STEP_SPILL || step->cost.kind == STEP_RELOAD;
            size_t *place = &places[2 * (size_t)step->instr + is_spill];
            if (!*place) {
                VEC_PUSH(arena, sites, open_site(workload, step->instr, is_spill, scales.counts));
                *place = sites.count;
            }
            add_step(&sites.items[*place - 1], &stretches[s].begin[i], (double)profile->visits[s],
                     timing_runs(workload, step), &scales);
        }
    }
    free(places);
    return sites;
}
