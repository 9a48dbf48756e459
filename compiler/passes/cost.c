/* The cost model. It only ranks two versions of one kernel, so its weights are rough: issue slots for one warp,
 * stretched where few resident warps leave latency unhidden. */
#include "compiler/analysis/frequency.h"
#include "compiler/analysis/ranges.h"
#include "compiler/passes/job.h"

enum {
    SHARED_COST = 2,
    GLOBAL_COST = 8,
    LOCAL_COST = 6,
    SCATTERED_LOCAL_COST = 40, /* each lane may touch a cache line of its own */
    DIVISION_COST = 20,
    LATENCY_WARPS = 16, /* with this many resident, half the time is spent waiting */
};

static double access_cost(const Ranges *ranges, const Instr *access)
{
    Range address = ranges_of_address(ranges, access);
    PtxSpace space = access->form->space || !address.base ? access->form->space : address.base->space;
    double words = MAX(ir_access_bytes(access) / 4, 1);

    if (space == SPACE_LOCAL)
        return address.low == address.high ? LOCAL_COST * words : SCATTERED_LOCAL_COST;
    if (space == SPACE_SHARED)
        return SHARED_COST * (1 + words) / 2;
    return access->effects || space == SPACE_GLOBAL ? GLOBAL_COST * (1 + words) / 2 : 0.5;
}

static double instr_cost(const Ranges *ranges, const Instr *instr)
{
    if (ir_is_access(instr))
        return access_cost(ranges, instr);
    if (instr->op == IR_DIV || instr->op == IR_REM)
        return ir_is_constant(instr->args[1]) ? 3 : DIVISION_COST;
    return instr->op == IR_PHI || instr->op == IR_JUMP || instr->op == IR_RESIZE || instr->op == IR_CVTA ? 0 : 1;
}

double cost_work(const Function *fn)
{
    Arena *arena = arena_new();
    const Ranges *ranges = ranges_find(arena, fn);
    const double *frequency = frequency_of(arena, fn, ranges);
    double work = 1;

    FOR_ALL_INSTRS(instr, fn)
    work += frequency[instr->block->id] * instr_cost(ranges, instr);
    arena_free(arena);
    return work;
}

double cost_time(const Job *job, const Function *fn, const Resources *resources)
{
    /* ptxas does not say where it spills, so a spill is taken to run as often as the average instruction. */
    double spills = LOCAL_COST * (resources->spill_stores + resources->spill_loads) / 4.0 / fn->instr_count;
    double warps = MAX(job_resident_warps(job, resources), 1);

    return cost_work(fn) * (1 + spills) * (1 + LATENCY_WARPS / warps);
}
