/* ptxas 12.6 to 13.0 computes `a and b` and `a or b` of two predicates in one instruction with two results. Where one
 * of those is then combined with a or b again, it may work out a wrong truth table. It folds negations into such an
 * instruction, and takes a comparison for the negation of its opposite. So no two different combinations of the same
 * two tests are printed: all but one count their true arguments in a word. */
#include "common/base/hash.h"
#include "compiler/emit/emitter.h"
#include "compiler/ir/build.h"

typedef struct {
    uint64_t pair;
    IrInstr *instr;
} Combination;

static uint64_t name_of(const IrValue *value)
{
    return hash_mix(value->def ? ~(uint64_t)value->id : value->constant);
}

/* The same for a test, its negation and its opposite, as for x < 5 and 4 < x. Tests that share it by chance only cost
 * a few instructions. */
static uint64_t name_of_test(const IrValue *value)
{
    while (ir_defined_by(value, IR_XOR) && ir_equals(value->def->args[1], 1))
        value = value->def->args[0];

    const IrInstr *test = value->def;
    if (!test || test->arg_count != 2 || !(ir_is_compare(test->op) || ir_is_ptx(test, OP_SETP)))
        return name_of(value);
    for (unsigned i = 0; i < 2; i++) {
        bool is_inclusive = test->op == (i ? IR_LE : IR_LT);

        if (ir_is_constant(test->args[i]))
            return hash_mix(name_of(test->args[!i]) +
                            ((test->args[i]->constant + is_inclusive) & low_mask(test->args[i]->bits)));
    }
    return hash_mix(name_of(test->args[0]) + name_of(test->args[1]));
}

static int by_pair(const void *a, const void *b)
{
    const Combination *x = a, *y = b;

    if (x->pair != y->pair)
        return x->pair < y->pair ? -1 : 1;
    if (x->instr->op != y->instr->op)
        return x->instr->op == IR_AND ? -1 : 1;
    return (x->instr->position > y->instr->position) - (x->instr->position < y->instr->position);
}

static bool are_equal(const IrInstr *a, const IrInstr *b)
{
    return a->op == b->op && ((a->args[0] == b->args[0] && a->args[1] == b->args[1]) ||
                              (a->args[0] == b->args[1] && a->args[1] == b->args[0]));
}

static void count_in_word(IrFunction *fn, IrInstr *instr)
{
    Builder b = build_before(fn, instr);
    IrValue *zero = ir_constant(fn, 32, 0), *one = ir_constant(fn, 32, 1);
    IrValue *first = build_select(&b, instr->args[0], one, zero);

    instr->args[0] = build_binary(&b, IR_ADD, false, first, build_select(&b, instr->args[1], one, zero));
    instr->args[1] = instr->op == IR_OR ? zero : ir_constant(fn, 32, 2);
    instr->op = instr->op == IR_OR ? IR_NE : IR_EQ;
}

void emit_part_pairs(IrFunction *fn)
{
    VEC(Combination) all = {0};

    FOR_ALL_INSTRS (instr, fn)
        if ((instr->op == IR_AND || instr->op == IR_OR) && instr->results[0]->bits == 1 && instr->args[0]->def &&
            instr->args[1]->def)
            VEC_PUSH(fn->arena, all, (Combination){name_of_test(instr->args[0]) + name_of_test(instr->args[1]), instr});
    if (!all.count)
        return;
    qsort(all.items, all.count, sizeof *all.items, by_pair);

    const Combination *kept = all.items;
    VEC_FOR_EACH (next, all) {
        if (next->pair != kept->pair)
            kept = next;
        else if (!are_equal(next->instr, kept->instr))
            count_in_word(fn, next->instr);
    }
}
