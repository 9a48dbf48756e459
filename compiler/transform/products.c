#include "compiler/transform/products.h"

#include "compiler/analysis/liveness.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/simplify.h"

static bool is_product(const IrInstr *instr)
{
    return ir_is_tied(instr) && !ir_is_hold(instr);
}

static bool is_fence(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_WGMMA) && text_starts_with(instr->form->spelling, "wgmma.fence");
}

/* A callee may do the waiting. */
static bool may_wait(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_CALL) || (ir_is_ptx(instr, OP_WGMMA) && ptx_has(instr->form, MOD_WAIT_GROUP));
}

/* The first `renamed` of the values get new names. The others only have to be there. */
static IrInstr *build_hold(Builder *b, const IrValues *values, size_t renamed)
{
    IrInstr *hold = ir_new_instr(b->fn, IR_PTX, (unsigned)values->count, (unsigned)renamed);

    hold->form = unit_form(b->fn->unit, "wgmma.hold");
    hold->effects = hold->form->properties;
    for (size_t i = 0; i < values->count; i++)
        hold->args[i] = values->items[i];
    for (unsigned i = 0; i < renamed; i++)
        ir_new_result(b->fn, hold, i, values->items[i]->bits);
    build_place(b, hold);
    return hold;
}

/* The part of A that a product takes from registers; none if it has a descriptor. */
static IrValues factors_of(const IrInstr *product)
{
    const PtxOperand *a = &product->source->operands[1];
    IrValues factors = {.items = product->args + product->result_count};

    for (unsigned i = 0; a->kind == OPERAND_VECTOR && i < a->count; i++)
        factors.count += a->items[i].kind == OPERAND_REGISTER;
    return factors;
}

/* The results of products, and the phis that pass them on. */
static IrValues find_sums(Arena *arena, const Liveness *liveness)
{
    bool *is_found = ARENA_ARRAY(arena, bool, liveness->fn->value_count);
    IrValues sums = {0};

    FOR_ALL_INSTRS (instr, liveness->fn)
        for (unsigned i = 0; is_product(instr) && i < instr->result_count; i++)
            VEC_PUSH(arena, sums, instr->results[i]);
    for (size_t next = 0; next < sums.count; next++) {
        const UseList *uses = &liveness->uses[sums.items[next]->id];

        VEC_FOR_EACH (use, *uses) {
            if (use->instr->op == IR_PHI && !is_found[use->instr->results[0]->id]) {
                is_found[use->instr->results[0]->id] = true;
                VEC_PUSH(arena, sums, use->instr->results[0]);
            }
        }
    }
    return sums;
}

typedef struct {
    IrInstr *wait;
    IrValues sums;    /* that are live across it */
    IrValues factors; /* of its block's products since the last wait */
} Wait;

static Wait survey_wait(Arena *arena, const Liveness *liveness, const IrValues *sums, IrInstr *instr)
{
    Wait wait = {.wait = instr};

    VEC_FOR_EACH (sum, *sums)
        if (liveness_is_after(liveness, *sum, instr))
            VEC_PUSH(arena, wait.sums, *sum);
    for (const IrInstr *before = instr->previous; before && !may_wait(before); before = before->previous) {
        IrValues factors = is_product(before) ? factors_of(before) : (IrValues){0};

        VEC_FOR_EACH (factor, factors)
            if ((*factor)->def)
                VEC_PUSH(arena, wait.factors, *factor);
    }
    return wait;
}

/* Gives the value a slot, from which all its uses then read. */
static unsigned demote(IrFunction *fn, IrValue *value, const UseList *uses)
{
    unsigned slot = slots_new(fn, value->bits);
    Builder b = build_after(fn, value->def);

    slots_set(&b, slot, value);
    VEC_FOR_EACH (use, *uses) {
        b = build_before(fn, use->instr->op == IR_PHI ? use_block(use)->last : use->instr);
        use->instr->args[use->index] = slots_get(&b, slot);
    }
    return slot;
}

/* `slots` is by value id, and has each number plus one. */
static void hold_after(IrFunction *fn, Arena *arena, const Wait *wait, const unsigned *slots)
{
    Builder b = build_after(fn, wait->wait);
    IrValues held = {0};

    VEC_FOR_EACH (sum, wait->sums)
        VEC_PUSH(arena, held, slots_get(&b, slots[(*sum)->id] - 1));
    VEC_FOR_EACH (factor, wait->factors)
        if (!slots[(*factor)->id])
            VEC_PUSH(arena, held, *factor);
    if (!held.count)
        return;

    const IrInstr *hold = build_hold(&b, &held, wait->sums.count);
    for (unsigned i = 0; i < hold->result_count; i++)
        slots_set(&b, slots[wait->sums.items[i]->id] - 1, hold->results[i]);
}

static void hold_at_waits(IrFunction *fn, Arena *arena)
{
    Liveness liveness = liveness_find(arena, fn);
    IrValues sums = find_sums(arena, &liveness);
    unsigned *slots = ARENA_ARRAY(arena, unsigned, fn->value_count);
    VEC(Wait) waits = {0};

    FOR_ALL_INSTRS (instr, fn)
        if (may_wait(instr))
            VEC_PUSH(arena, waits, survey_wait(arena, &liveness, &sums, instr));
    VEC_FOR_EACH (wait, waits)
        VEC_FOR_EACH (sum, wait->sums)
            if (!slots[(*sum)->id])
                slots[(*sum)->id] = demote(fn, *sum, &liveness.uses[(*sum)->id]) + 1;
    VEC_FOR_EACH (wait, waits)
        hold_after(fn, arena, wait, slots);
    slots_promote(fn);
    simplify_basic(fn);
}

/* The last that surely comes before the product, with no wait between, in the same turn of its loop; or NULL. */
static IrInstr *find_fence(const IrInstr *product)
{
    const IrBlock *block = product->block;

    for (IrInstr *at = product->previous;; at = block->last) {
        for (; at; at = at->previous)
            if (is_fence(at) || may_wait(at))
                return is_fence(at) ? at : NULL;
        if (!block->id || block->dominator->loop != block->loop)
            return NULL;
        block = block->dominator;
    }
}

static bool is_made_before(const IrValue *value, const IrInstr *fence)
{
    return value->def ? cfg_precedes(value->def, fence) : value->kind != VALUE_UNDEFINED;
}

static void hold_before(IrFunction *fn, Arena *arena, IrInstr *fence, IrInstr *product)
{
    Builder b = build_before(fn, fence);
    IrValues held = {0}, factors = factors_of(product);
    VEC(unsigned) renamed = {0};

    for (unsigned i = 0; i < product->result_count; i++) {
        if (is_made_before(product->args[i], fence)) {
            VEC_PUSH(arena, held, product->args[i]);
            VEC_PUSH(arena, renamed, i);
        }
    }
    VEC_FOR_EACH (factor, factors)
        if ((*factor)->def && is_made_before(*factor, fence))
            VEC_PUSH(arena, held, *factor);
    if (!held.count)
        return;

    const IrInstr *hold = build_hold(&b, &held, renamed.count);
    for (size_t i = 0; i < renamed.count; i++)
        product->args[renamed.items[i]] = hold->results[i];
}

void products_hold(IrFunction *fn)
{
    bool has_product = false;

    FOR_ALL_INSTRS (instr, fn)
        has_product |= is_product(instr);
    if (!has_product)
        return;

    Arena *arena = arena_new();
    hold_at_waits(fn, arena);
    FOR_ALL_INSTRS (instr, fn) {
        IrInstr *fence = is_product(instr) ? find_fence(instr) : NULL;

        if (fence)
            hold_before(fn, arena, fence, instr);
    }
    cfg_refresh(fn);
    ir_check(fn, "holding sums");
    arena_free(arena);
}
