/* Constant folding and copy propagation, and the loop that runs all the clean-ups. */
#include "compiler/transform/simplify.h"

enum { MAX_ROUNDS = 12, MAX_ADDRESS_OFFSET = 1 << 23 };

/* The one value that a phi can have, if there is one. */
static IrValue *only_value(IrInstr *phi)
{
    IrValue *only = NULL;

    for (unsigned i = 0; i < phi->arg_count; i++) {
        if (phi->args[i] == phi->results[0] || phi->args[i] == only)
            continue;
        if (only)
            return NULL;
        only = phi->args[i];
    }
    return only;
}

static IrValue *fold(const IrFunction *fn, IrInstr *instr)
{
    uint64_t args[4], result;

    if (instr->op == IR_PHI)
        return only_value(instr);
    if (instr->op == IR_SELECT && ir_is_constant(instr->args[0]))
        return instr->args[instr->args[0]->constant ? 1 : 2];
    if (!ir_is_arithmetic(instr->op))
        return NULL;
    for (unsigned i = 0; i < instr->arg_count; i++) {
        if (!ir_is_constant(instr->args[i]))
            return NULL;
        args[i] = instr->args[i]->constant;
    }
    return ir_evaluate(instr, args, &result) ? ir_constant(fn, instr->results[0]->bits, result) : NULL;
}

static bool fold_constants(IrFunction *fn)
{
    bool changed = false;

    FOR_ALL_INSTRS (instr, fn) {
        ir_resolve_args(instr);
        IrValue *value = fold(fn, instr);

        if (value)
            ir_replace(instr, value);
        changed |= value != NULL;
    }
    return changed;
}

/* Dead code makes no constant, so removing it is no reason for another round. */
bool simplify_basic(IrFunction *fn)
{
    bool changed = false, again = true;

    for (int round = 0; again && round < MAX_ROUNDS; round++) {
        bool folded = fold_constants(fn), removed = ir_remove_dead(fn), rewired = simplify_branches(fn, false);

        if (folded || removed || rewired)
            cfg_refresh(fn);
        changed |= folded || removed || rewired;
        again = folded || rewired;
    }
    ir_check(fn, "folding");
    return changed;
}

static bool replace_known_results(const IrFunction *fn, const Ranges *ranges, IrInstr *instr)
{
    if (!instr->result_count || ir_has_effect(instr))
        return false;
    for (unsigned i = 0; i < instr->result_count; i++)
        if (!range_is_constant(ranges_of(ranges, instr->results[i])))
            return false;
    for (unsigned i = 0; i < instr->result_count; i++)
        instr->results[i]->replacement =
            ir_constant(fn, instr->results[i]->bits, (uint64_t)ranges_of(ranges, instr->results[i]).low);
    ir_remove(instr);
    return true;
}

/* A 32-bit sum may wrap where the address unit's would not, so only a variable's address is trusted there. */
static bool fold_into_offset(IrInstr *access)
{
    int64_t added;
    IrValue *base = ranges_strip_addends(access->args[0], &added);
    __int128 offset = (__int128)access->offset + added;

    if (base == access->args[0] || (base->bits < 64 && !base->variable) || offset < -MAX_ADDRESS_OFFSET ||
        offset >= MAX_ADDRESS_OFFSET)
        return false;
    access->args[0] = base;
    access->offset = (int64_t)offset;
    return true;
}

/* The front end reads a struct's members through a register, so only now does the load show as a parameter's. */
static bool see_parameter(const IrFunction *fn, IrInstr *access)
{
    if (access->effects != PTX_READS || access->form->space != SPACE_PARAM || !fn->source->is_entry ||
        !ir_lists_variable(&fn->source->params, access->args[0]->variable))
        return false;
    access->effects = 0;
    return true;
}

static bool rewrite(IrFunction *fn, Ranges *ranges, IrInstr *instr)
{
    if (replace_known_results(fn, ranges, instr))
        return true;
    if (ir_is_access(instr))
        return fold_into_offset(instr) || see_parameter(fn, instr);

    Builder b = build_before(fn, instr);
    IrValue *value = fold(fn, instr);
    if (!value && ir_is_arithmetic(instr->op))
        value = simplify_arithmetic(&b, ranges, instr);
    if (value)
        ir_replace(instr, value);
    return value != NULL;
}

static bool rewrite_all(IrFunction *fn)
{
    Arena *arena = arena_new();
    Ranges *ranges = ranges_find(arena, fn);
    bool changed = false;

    FOR_ALL_INSTRS (instr, fn) {
        ir_resolve_args(instr);
        changed |= rewrite(fn, ranges, instr);
    }
    arena_free(arena);
    return changed;
}

void simplify(IrFunction *fn)
{
    cfg_refresh(fn);
    simplify_basic(fn);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        bool changed = rewrite_all(fn);

        changed |= simplify_by_numbering(fn);
        ir_remove_dead(fn);

        bool rewired = simplify_branches(fn, true);
        cfg_refresh(fn);
        ir_check(fn, "simplifying");
        /* The next round folds too. Only a new graph gives the cheap steps something that it would miss. */
        if (rewired)
            simplify_basic(fn);
        else if (!changed)
            break;
    }
}
