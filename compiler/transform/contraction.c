/* ptxas fuses a float mul with the adds that use it, unless either has a rounding mode. It does so only if every use
 * is such an add, perhaps through a neg, and lies in the same basic block; but a product with a constant or a parameter
 * may cross blocks. Where an add has two products, one that nothing else uses wins, and then the first. An approximate
 * division ends in a multiply and competes like one. These rules were read off the machine code of ptxas 13.0.
 *
 * Unrolling, forwarding and numbering all change who uses what, and where. So the choice is made here, on the code
 * as it came: each pair becomes an fma, and everything else gets .rn. */
#include "compiler/analysis/uses.h"
#include "compiler/transform/simplify.h"

#include <string.h>

typedef struct {
    IrFunction *fn;
    const UseList *uses;
    unsigned *stretch; /* by position: equal within what ptxas sees as one basic block */
    IrInstr **product; /* by an add's value id: what it fuses with */
    bool *is_fused;    /* by a product's value id */
} Fusion;

static bool is_loose(const IrInstr *instr)
{
    if (!instr || instr->op != IR_PTX || instr->arg_count != 2 || instr->result_count != 1 ||
        ptx_type_class(instr->form->types[0]) != CLASS_FLOAT)
        return false;
    for (PtxModifier rounding = MOD_RN; rounding <= MOD_RP; rounding++)
        if (ptx_has(instr->form, rounding))
            return false;
    return true;
}

static bool is_loose_add(const IrInstr *instr)
{
    return is_loose(instr) && (instr->form->op == OP_ADD || instr->form->op == OP_SUB);
}

static bool is_loose_product(const IrInstr *instr)
{
    return is_loose(instr) && (instr->form->op == OP_MUL || instr->form->op == OP_DIV) &&
           !ptx_has(instr->form, MOD_SAT) && !(ir_is_constant(instr->args[0]) && ir_is_constant(instr->args[1]));
}

static bool is_negation(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_NEG) && instr->arg_count == 1 && instr->result_count == 1;
}

static IrValue *strip_negations(IrValue *value, bool *negated)
{
    for (; is_negation(value->def); value = value->def->args[0])
        *negated = !*negated;
    return value;
}

static bool can_reach(const Fusion *f, const IrInstr *product, const IrInstr *user)
{
    for (unsigned i = 0; i < 2 && product->form->op == OP_MUL; i++) {
        bool negated = false;
        const IrValue *factor = strip_negations(product->args[i], &negated);

        if (ir_is_constant(factor) || (factor->def && ir_reads_constant_bank(factor->def)))
            return true;
    }
    return f->stretch[user->position] == f->stretch[product->position];
}

/* How many adds `value` reaches, all free to take `product`; or 0. With `commit`, they take it. */
static unsigned offer(Fusion *f, IrInstr *product, const IrValue *value, bool commit)
{
    unsigned count = 0;

    VEC_FOR_EACH (use, f->uses[value->id]) {
        const IrInstr *user = use->instr;
        bool negated = false;
        unsigned more = 1;

        if (user->op != IR_PTX || !can_reach(f, product, user) || user->form->types[0] != product->form->types[0] ||
            ptx_has(user->form, MOD_FTZ) != ptx_has(product->form, MOD_FTZ))
            return 0;
        if (is_negation(user))
            more = offer(f, product, user->results[0], commit);
        else if (!is_loose_add(user) || f->product[user->results[0]->id] ||
                 strip_negations(user->args[!use->index], &negated)->def == product)
            return 0;
        else if (commit)
            f->product[user->results[0]->id] = product;
        if (!more)
            return 0;
        count += more;
    }
    return count;
}

static void choose(Fusion *f, unsigned most_uses)
{
    FOR_ALL_INSTRS (add, f->fn) {
        for (unsigned i = 0; i < 2 && is_loose_add(add); i++) {
            bool negated = false;
            IrValue *value = strip_negations(add->args[i], &negated);
            unsigned count = is_loose_product(value->def) ? offer(f, value->def, value, false) : 0;

            if (count && count <= most_uses)
                f->is_fused[value->id] = offer(f, value->def, value, true);
        }
    }
}

static IrValue *negate(Builder *b, const PtxForm *like, IrValue *value)
{
    if (ir_is_constant(value))
        return ir_constant(b->fn, value->bits, value->constant ^ UINT64_C(1) << (value->bits - 1));
    return build_ptx(
        b, unit_form(b->fn->unit, "neg%s.%s", ptx_has(like, MOD_FTZ) ? ".ftz" : "", ptx_type_name(like->types[0])),
        value->bits, 1, &value);
}

static void fuse(IrFunction *fn, IrInstr *add, const IrInstr *mul)
{
    Builder b = build_before(fn, add);
    bool subtracts = add->form->op == OP_SUB, negated = false;
    unsigned side = strip_negations(add->args[0], &negated) != mul->results[0];

    negated = subtracts && side == 1;
    strip_negations(add->args[side], &negated);

    IrValue *args[] = {negated ? negate(&b, add->form, mul->args[0]) : mul->args[0], mul->args[1],
                       subtracts && side == 0 ? negate(&b, add->form, add->args[1]) : add->args[!side]};
    ir_replace(
        add, build_ptx(&b, unit_form(fn->unit, "fma.rn%s", strchr(add->form->spelling, '.')), args[0]->bits, 3, args));
}

static bool follows_approximation(const Fusion *f, const IrInstr *add)
{
    for (unsigned i = 0; i < 2; i++) {
        bool negated = false;
        const IrInstr *def = strip_negations(add->args[i], &negated)->def;

        if (def && def->op == IR_PTX && def->form->op != OP_DIV && ptx_has(def->form, MOD_APPROX) &&
            f->stretch[def->position] == f->stretch[add->position])
            return true;
    }
    return false;
}

/* A pair that has no fma to stand for it, a division or one of half precision, is left for ptxas to fuse again. */
static void pin(const Fusion *f, IrInstr *instr)
{
    unsigned id = instr->results[0]->id;
    const IrInstr *product = f->product[id];

    if (product && product->form->op == OP_MUL && ir_takes_float_constants(product->form))
        fuse(f->fn, instr, product);
    else if (!product && !f->is_fused[id] && (instr->form->op == OP_MUL || !follows_approximation(f, instr)))
        instr->form = unit_form(f->fn->unit, "%.3s.rn%s", instr->form->spelling, instr->form->spelling + 3);
}

/* ptxas turns guarded arithmetic into a select, but branches around anything else. */
static bool is_guarded_arithmetic(const IrBlock *block)
{
    FOR_EACH_INSTR (instr, block)
        if (instr->effects || instr->op == IR_LOAD)
            return false;
    return block->is_guard && block->last->op == IR_JUMP;
}

static bool continues_dominator(const IrBlock *block)
{
    if (block->preds.count == 2)
        return is_guarded_arithmetic(block->preds.items[block->preds.items[0] == block->dominator]) &&
               cfg_index_of(&block->preds, block->dominator) < 2;
    return block->preds.count == 1 && (is_guarded_arithmetic(block) || block->dominator->last->op == IR_JUMP);
}

/* Calls, and instructions with a slow path. */
static bool hides_branch(const IrInstr *instr)
{
    if (instr->op == IR_DIV || instr->op == IR_REM)
        return instr->results[0]->bits == 64;
    if (ir_is_ptx(instr, OP_DIV) || ir_is_ptx(instr, OP_RCP) || ir_is_ptx(instr, OP_SQRT))
        return !ptx_has(instr->form, MOD_APPROX) && !ptx_has(instr->form, MOD_FULL);
    return ir_is_ptx(instr, OP_CALL);
}

static void find_stretches(Fusion *f)
{
    unsigned count = 0;

    FOR_EACH_IN (block, f->fn->blocks) {
        unsigned stretch = continues_dominator(block) ? f->stretch[block->dominator->last->position] : ++count;

        FOR_EACH_INSTR (instr, block) {
            stretch = hides_branch(instr) ? ++count : stretch;
            f->stretch[instr->position] = stretch;
        }
    }
}

/* ptxas knows that a square is its own absolute value. */
static void drop_absolute_squares(IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn) {
        const IrInstr *square =
            ir_is_ptx(instr, OP_ABS) && instr->arg_count == 1 && instr->result_count == 1 ? instr->args[0]->def : NULL;

        if (is_loose_product(square) && square->form->op == OP_MUL && square->args[0] == square->args[1] &&
            text_equal(strchr(instr->form->spelling, '.'), strchr(square->form->spelling, '.')))
            ir_replace(instr, instr->args[0]);
    }
    cfg_refresh(fn);
}

void contraction_pin(IrFunction *fn)
{
    drop_absolute_squares(fn);

    Arena *arena = arena_new();
    Fusion f = {fn, uses_find(arena, fn), ARENA_ARRAY(arena, unsigned, fn->instr_count),
                ARENA_ARRAY(arena, IrInstr *, fn->value_count), ARENA_ARRAY(arena, bool, fn->value_count)};

    find_stretches(&f);
    choose(&f, 1);
    choose(&f, UINT32_MAX);
    FOR_ALL_INSTRS (instr, fn)
        if (is_loose_add(instr) || (is_loose(instr) && instr->form->op == OP_MUL))
            pin(&f, instr);
    cfg_refresh(fn);
    arena_free(arena);
}
