/* ptxas 12.6 to 13.0 computes `a and b` and `a or b` of two predicates in one instruction with two results. Where one
 * of those is then combined with a or b again, it may work out a wrong truth table. So no such pair is printed: the
 * `or` counts its true arguments in a word. */
#include "compiler/emit/emitter.h"
#include "compiler/ir/build.h"

/* ptxas folds a negation into the instruction that uses it. */
static const IrValue *without_negation(const IrValue *value)
{
    while (ir_defined_by(value, IR_XOR) && ir_equals(value->def->args[1], 1))
        value = value->def->args[0];
    return value;
}

static uint64_t pair_of(const IrInstr *instr)
{
    uint64_t a = without_negation(instr->args[0])->id, b = without_negation(instr->args[1])->id;

    return MIN(a, b) << 32 | MAX(a, b);
}

static bool joins_predicates(const IrInstr *instr, IrOp op)
{
    return instr->op == op && instr->results[0]->bits == 1 && instr->args[0]->def && instr->args[1]->def;
}

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

void emit_part_pairs(IrFunction *fn)
{
    Numbers ands = {0};

    FOR_ALL_INSTRS (instr, fn)
        if (joins_predicates(instr, IR_AND))
            VEC_PUSH(fn->arena, ands, pair_of(instr));
    if (!ands.count)
        return;
    qsort(ands.items, ands.count, sizeof *ands.items, by_value);
    FOR_ALL_INSTRS (instr, fn) {
        if (!joins_predicates(instr, IR_OR) ||
            !bsearch(&(uint64_t){pair_of(instr)}, ands.items, ands.count, sizeof *ands.items, by_value))
            continue;

        Builder b = build_before(fn, instr);
        IrValue *zero = ir_constant(fn, 32, 0), *one = ir_constant(fn, 32, 1);
        IrValue *first = build_select(&b, instr->args[0], one, zero);
        instr->args[0] = build_binary(&b, IR_ADD, false, first, build_select(&b, instr->args[1], one, zero));
        instr->args[1] = zero;
        instr->op = IR_NE;
    }
}
