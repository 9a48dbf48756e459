/* Instructions are free only if they are known to be, so a new kind of effect ties its threads. */
#include "compiler/analysis/ties.h"

#include "compiler/analysis/calls.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/analysis/variation.h"
#include "compiler/analysis/waits.h"

#include <string.h>

static void tie(Tie *tie, const IrInstr *at, const char *why)
{
    if (!tie->why)
        *tie = (Tie){why, at};
}

static bool names_special(const PtxOperand *operands, unsigned count)
{
    for (const PtxOperand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == OPERAND_SPECIAL ||
            (operand->kind >= OPERAND_ADDRESS && names_special(operand->items, operand->count)))
            return true;
    return false;
}

/* It concerns its own thread and memory, and nothing else. */
static bool is_solitary(const PtxForm *form)
{
    static const PtxOpcode harmless[] = {OP_ADDC, OP_SUBC, OP_MADC, OP_PREFETCH, OP_TRAP, OP_FENCE, OP_MEMBAR};

    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (form->op == harmless[i])
            return !ptx_has(form, MOD_PROXY);
    return !(form->properties & ~(PTX_DEST | PTX_MEMORY | PTX_CONTROL)) && !ptx_has(form, MOD_ASYNC) &&
           form->space != SPACE_SHARED_CLUSTER;
}

static bool callees_are_solitary(const PtxModule *module, const PtxFunction *callee)
{
    VEC_FOR_EACH (function, module->functions)
        if (*function == callee || calls_may_call(module, callee, *function))
            VEC_FOR_EACH (instr, (*function)->instrs)
                if (instr->form->op == OP_EXIT || ptx_has(instr->form, MOD_VOLATILE) ||
                    !(instr->form->op == OP_CALL || is_solitary(instr->form)))
                    return false;
    return true;
}

static void judge_call(Ties *ties, const PtxModule *module, const IrInstr *call)
{
    const PtxFunction *callee = ir_callee(call);

    if (callee && calls_is_runtime(callee))
        return;
    if (!callee || !callee->has_body || calls_may_read_special(module, callee, "%"))
        tie(&ties->of_blocks, call, "a function that it calls may read its thread's place in the launch");
    else if (calls_may_name(module, callee, NULL) || !callees_are_solitary(module, callee))
        tie(&ties->of_threads, call, "a function that it calls uses shared memory, works with other threads or exits");
}

static bool is_warp_operation(const IrInstr *instr)
{
    const PtxForm *form = instr->form;

    if (form->op == OP_BAR || form->op == OP_BARRIER)
        return ptx_has(form, MOD_WARP);
    return instr->effects & PTX_CONVERGENT && ptx_has(form, MOD_SYNC);
}

/* Found when it is first asked for, since few kernels have a warp operation. */
typedef struct {
    Arena *arena;
    const bool *by_block;
} WholeWarps;

static bool has_whole_warps(WholeWarps *whole, const IrFunction *fn, const IrBlock *block)
{
    if (!whole->by_block)
        whole->by_block = variation_find_whole_warps(whole->arena, fn);
    return whole->by_block[block->id];
}

bool ties_is_lockstep(const IrInstr *instr)
{
    return ir_is_access(instr) && ptx_has(instr->form, MOD_VOLATILE) && instr->form->space == SPACE_SHARED;
}

/* Or has a predicate that is no argument. */
static bool negates_operand(const IrInstr *instr)
{
    if (ptx_has(instr->form, MOD_RED) && (!instr->arg_count || instr->args[instr->arg_count - 1]->bits != 1))
        return true;
    for (unsigned i = 0; instr->source && i < instr->source->operand_count; i++)
        if (instr->source->operands[i].negated)
            return true;
    return false;
}

static void judge_instr(Ties *ties, const IrFunction *fn, WholeWarps *whole_warps, const IrInstr *instr)
{
    const PtxForm *form = instr->form;

    if (instr->op == IR_SPECIAL && instr->index >= SREG_LANEID)
        tie(&ties->of_warps, instr, "it reads its lane's number");
    if (!form)
        return;
    /* A callee's fences and atomics are not looked into. */
    if (ptx_has(form, MOD_CTA) || form->op == OP_CALL)
        tie(&ties->of_block_scope, instr, "it orders memory within its block only");
    if (instr->source && names_special(instr->source->operands, instr->source->operand_count)) {
        tie(&ties->of_blocks, instr, "it reads a special register whose value a new launch would change");
    } else if (form->op == OP_CALL) {
        judge_call(ties, fn->unit->module, instr);
    } else if (form->op == OP_WGMMA || form->op == OP_SETMAXNREG) {
        tie(&ties->of_threads, instr, "the warps of a warpgroup work together");
    } else if (uniformity_is_full_barrier(instr) && !negates_operand(instr)) {
        ties->has_barrier = true;
        if (ptx_has(form, MOD_RED))
            tie(&ties->of_tally, instr, "a barrier sums up over the block, so these factors cannot join blocks");
    } else if (ties_is_lockstep(instr) && (instr->op == IR_LOAD || has_whole_warps(whole_warps, fn, instr->block))) {
        tie(&ties->of_warps, instr, "it has volatile memory, so it may count on a warp's running in step");
    } else if (is_warp_operation(instr) ||
               (form->op == OP_ACTIVEMASK && dim3_count(fn->assumed.block) % WARP_THREADS == 0)) {
        tie(&ties->of_warps, instr, "the lanes of a warp work together");
        if (!ties->of_threads.why && !has_whole_warps(whole_warps, fn, instr->block))
            tie(&ties->of_threads, instr, "only some lanes of a warp may come to this warp operation");
    } else if (ptx_has(form, MOD_VOLATILE) &&
               (instr->op == IR_STORE || (ties->has_shared && form->space != SPACE_GLOBAL))) {
        tie(&ties->of_threads, instr, "it has volatile memory, so it may count on a warp's running in step");
    } else if (!is_solitary(form)) {
        tie(&ties->of_threads, instr, arena_printf(fn->unit->arena, "it uses %s", form->spelling));
    }
}

/* A warp that waits for its own lanes alone is judged as a warp operation. Polling would be named before it. */
static const IrInstr *find_stagger(Arena *arena, const IrFunction *fn)
{
    Waits waits = waits_find(arena, fn);

    FOR_ALL_INSTRS (instr, fn)
        if (uniformity_is_full_barrier(instr) && !waits_is_in_step(&waits, instr))
            return instr;
    return waits.stagger && waits.stagger->op == IR_PTX && is_warp_operation(waits.stagger) ? NULL : waits.stagger;
}

Ties ties_find(const IrFunction *fn)
{
    Arena *arena = arena_new();
    WholeWarps whole_warps = {.arena = arena};
    const IrInstr *stagger = find_stagger(arena, fn);
    Ties ties = {0};

    if (waits_outside(fn).needs_residency)
        tie(&ties.of_blocks, NULL, "its blocks may wait for each other");
    VEC_FOR_EACH (directive, fn->source->directives)
        if (strstr(*directive, "cluster"))
            tie(&ties.of_blocks, NULL, "its blocks form clusters");
    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->arg_count; i++)
            ties.has_shared |= instr->args[i]->variable && instr->args[i]->variable->space == SPACE_SHARED;
    FOR_ALL_INSTRS (instr, fn)
        judge_instr(&ties, fn, &whole_warps, instr);
    if (stagger)
        tie(&ties.of_threads, stagger, "its threads may wait for each other at different places");
    if (ties.of_blocks.why)
        ties.of_threads = ties.of_blocks;
    arena_free(arena);
    return ties;
}
