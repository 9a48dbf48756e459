/* Value numbering over the dominator tree, for instructions that are pure functions of their arguments. */
#include "compiler/ir/import.h"
#include "compiler/transform/simplify.h"

static uint64_t hash_instr(const IrInstr *instr)
{
    uint64_t hash = instr->op + 64 * ((uint64_t)instr->offset + instr->index), sum = 0;

    for (unsigned i = 0; i < instr->arg_count; i++) {
        uint64_t arg = (uintptr_t)instr->args[i] * 0x9E3779B97F4A7C15U;

        sum += (arg ^ arg >> 31) * (ir_commutes(instr->op) ? 1 : 2 * i + 1);
    }
    hash = (hash + sum + (uintptr_t)instr->form) * 0xBF58476D1CE4E5B9U;
    return hash >> 32;
}

/* Whether two operands differ only in their registers. */
static bool same_layout(const PtxForm *form, const PtxOperand *a, const PtxOperand *b)
{
    if (a->kind != b->kind || a->negated != b->negated || a->count != b->count || a->offset != b->offset ||
        !text_equal(a->text, b->text))
        return false;
    if (a->kind < OPERAND_ADDRESS)
        return ir_is_value_operand(form, a) || a->bits == b->bits;
    for (unsigned i = 0; i < a->count; i++)
        if (!same_layout(form, &a->items[i], &b->items[i]))
            return false;
    return true;
}

static bool same_source(const IrInstr *a, const IrInstr *b)
{
    if (!a->source || !b->source)
        return a->source == b->source;
    if (a->source->operand_count != b->source->operand_count)
        return false;
    for (unsigned i = 0; i < a->source->operand_count; i++)
        if (!same_layout(a->form, &a->source->operands[i], &b->source->operands[i]))
            return false;
    return true;
}

static bool are_equal(const IrInstr *a, const IrInstr *b)
{
    if (a->op != b->op || a->form != b->form || a->is_signed != b->is_signed || a->hidden_inputs != b->hidden_inputs ||
        a->folded_inputs != b->folded_inputs || a->offset != b->offset || a->index != b->index ||
        a->arg_count != b->arg_count || a->result_count != b->result_count || (a->op == IR_PHI && a->block != b->block))
        return false;
    for (unsigned i = 0; i < a->result_count; i++)
        if (a->results[i]->bits != b->results[i]->bits)
            return false;
    if (ir_commutes(a->op) && a->args[0] == b->args[1] && a->args[1] == b->args[0])
        return true;
    for (unsigned i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i])
            return false;
    return same_source(a, b);
}

bool simplify_by_numbering(IrFunction *fn)
{
    Arena *arena = arena_new();
    size_t capacity = (size_t)4 << (32 - __builtin_clz(fn->value_count));
    IrInstr **table = ARENA_ARRAY(arena, IrInstr *, capacity);
    IrBlock **order = cfg_tree_order(fn, arena);
    bool changed = false;

    for (size_t i = 0; i < fn->blocks.count; i++) {
        FOR_EACH_INSTR (instr, order[i]) {
            ir_resolve_args(instr);
            if (!instr->result_count || instr->effects)
                continue;

            size_t at = hash_instr(instr) & (capacity - 1);
            while (table[at] && !are_equal(table[at], instr))
                at = (at + 1) & (capacity - 1);
            if (!table[at] || !cfg_dominates(table[at]->block, instr->block)) {
                table[at] = instr;
                continue;
            }
            for (unsigned r = 0; r < instr->result_count; r++)
                instr->results[r]->replacement = table[at]->results[r];
            ir_remove(instr);
            changed = true;
        }
    }
    arena_free(arena);
    return changed;
}
