/* The cost model. It only ranks two versions of one kernel, so its weights are rough: issue slots for one warp,
 * stretched where few resident warps leave latency unhidden. */
#include "compiler/analysis/frequency.h"
#include "compiler/context/assume.h"
#include "compiler/ir/import.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

enum {
    SHARED_COST = 2,
    GLOBAL_COST = 8,
    LOCAL_COST = 6,
    SPILL_COST = 16,           /* the frames of all resident threads seldom fit in the cache */
    SCATTERED_LOCAL_COST = 40, /* each lane may touch a cache line of its own */
    DIVISION_COST = 20,
    MAX_CALL_DEPTH = 2,
    LATENCY_WARPS = 16, /* with this many resident, half the time is spent waiting */
};

static double access_cost(const Ranges *ranges, const IrInstr *access)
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

static double instr_cost(const Ranges *ranges, const IrInstr *instr)
{
    if (ir_is_access(instr))
        return access_cost(ranges, instr);
    if (instr->op == IR_DIV || instr->op == IR_REM)
        return ir_is_constant(instr->args[1]) ? 3 : DIVISION_COST;
    return instr->op == IR_PHI || instr->op == IR_JUMP || instr->op == IR_RESIZE || instr->op == IR_CVTA ? 0 : 1;
}

static double work_of(Arena *arena, const IrFunction *fn, unsigned depth);

/* A callee counts in full, so that inlining it changes nothing. */
static double call_cost(Arena *arena, const IrFunction *fn, const PtxFunction *callee, unsigned depth)
{
    if (!callee || !callee->has_body || depth == MAX_CALL_DEPTH || ir_find_malformed(callee))
        return 0;

    IrFunction *body = ir_import(fn->unit, callee);
    body->assumed.block = fn->assumed.block;
    simplify(body);

    double work = work_of(arena, body, depth + 1);
    ir_free(body);
    return work;
}

static double work_of(Arena *arena, const IrFunction *fn, unsigned depth)
{
    const Ranges *ranges = ranges_find(arena, fn);
    const double *frequency = frequency_of(arena, fn, ranges);
    Names callees = {0};
    double work = 1;

    FOR_ALL_INSTRS (instr, fn) {
        const PtxFunction *callee = ir_callee(instr);
        double *known = callee ? names_get(&callees, callee->name) : NULL;

        if (callee && !known) {
            known = arena_copy(arena, &(double){call_cost(arena, fn, callee, depth)}, sizeof(double));
            names_put(arena, &callees, callee->name, known);
        }
        work += frequency[instr->block->id] * (instr_cost(ranges, instr) + (known ? *known : 0));
    }
    return work;
}

static unsigned excess(unsigned reported, const IrFunction *fn, PtxSpace space)
{
    return reported - MIN(reported, regalloc_static_bytes(fn, space));
}

/* ptxas says how much it spills but not what; it is taken to choose as the allocator would, the coldest first. */
static double spill_cost(const PassContext *ctx, Arena *arena, const IrFunction *fn, const Resources *resources)
{
    unsigned in_stack = resources->spill_stores
                            ? MAX(MIN(excess(resources->stack_bytes, fn, SPACE_LOCAL), resources->spill_stores) / 4, 1)
                            : 0;
    unsigned in_shared =
        fn->vendor_spilling ? excess(resources->shared_bytes, fn, SPACE_SHARED) / 4 / MAX(hint_threads(ctx), 1) : 0;
    unsigned words = in_stack + in_shared;

    if (!words)
        return 0;

    Pressure pressure = pressure_find(arena, fn);
    Spills spills = spills_choose(arena, &pressure, pressure.peak - MIN(pressure.peak, words), words);
    double frequency = spills.words ? spills.traffic / (spills.store_words + spills.load_words) : 1;
    return SPILL_COST * frequency * (resources->spill_stores + resources->spill_loads) / 4 +
           SHARED_COST * spills.traffic * in_shared / words;
}

double cost_time(const PassContext *ctx, const IrFunction *fn, const Resources *resources)
{
    Arena *arena = arena_new();
    IrFunction *informed = NULL;

    /* Knowing the block reveals trip counts, so every version is given that knowledge. */
    if (!fn->assumed.block.x && hint_block(ctx).x) {
        informed = ir_clone(fn);
        informed->assumed.block = hint_block(ctx);
        simplify(informed);
        fn = informed;
    }

    double work = work_of(arena, fn, 0) + spill_cost(ctx, arena, fn, resources);
    ir_free(informed);
    arena_free(arena);
    return work * (1 + (double)LATENCY_WARPS / MAX(context_resident_warps(ctx, resources), 1));
}
