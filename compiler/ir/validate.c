/* Checks the invariants of ir.h, so that a broken one is blamed on the pass that broke it. */
#include "compiler/ir/cfg.h"

#include <stdio.h>

#ifdef __SANITIZE_ADDRESS__
enum { IS_TEST_BUILD = true };
#else
enum { IS_TEST_BUILD = false };
#endif

static const char *check_edges(const IrBlock *block)
{
    static const size_t succ_counts[] = {[IR_JUMP] = 1, [IR_BRANCH] = 2, [IR_LEAVE] = 0};

    if (!block->last || block->last->op < IR_JUMP)
        return "a block has no end";
    if (block->last->op != IR_SWITCH && block->succs.count != succ_counts[block->last->op])
        return "a block's end does not match its successors";
    if (block->id == 0 && block->preds.count)
        return "the entry has a predecessor";
    for (unsigned i = 0; i < block->succs.count; i++) {
        const IrBlock *succ = block->succs.items[i];

        if (cfg_index_of(&block->succs, succ) != i)
            return "an edge is there twice";
        if (cfg_index_of(&succ->preds, block) == succ->preds.count)
            return "a successor does not know its predecessor";
    }
    FOR_EACH_IN (pred, block->preds)
        if (cfg_index_of(&pred->succs, block) == pred->succs.count)
            return "a predecessor does not know its successor";
    return NULL;
}

/* The width that an argument must have; 0 for any. */
static unsigned expected_bits(const IrInstr *instr, unsigned index)
{
    switch (instr->op) {
    case IR_SHL:
    case IR_SHR:
    case IR_EXTRACT:
        return index == 0 ? instr->results[0]->bits : 32;
    case IR_INSERT:
        return index < 2 ? instr->results[0]->bits : 32;
    case IR_SELECT:
        return index == 0 ? 1 : instr->results[0]->bits;
    case IR_PACK:
        return instr->results[0]->bits / 2;
    case IR_BRANCH:
        return 1;
    default:
        if (ir_is_compare(instr->op))
            return instr->args[0]->bits;
        return instr->op <= IR_XOR || instr->op == IR_PHI ? instr->results[0]->bits : 0;
    }
}

static const char *check_argument(const IrFunction *fn, const IrInstr *instr, unsigned index)
{
    const IrValue *arg = instr->args[index];
    const IrInstr *use = instr->op == IR_PHI ? instr->block->preds.items[index]->last : instr;
    unsigned bits = expected_bits(instr, index);

    if (bits && arg->bits != bits)
        return "an argument has the wrong width";
    if (instr->op == IR_STORE && index > 0 && arg->bits < 8 * ir_element_bytes(instr))
        return "a stored value is too narrow";
    if (!arg->def)
        return NULL;

    const IrBlock *home = arg->def->block;
    if (!home || home->id >= fn->blocks.count || fn->blocks.items[home->id] != home)
        return "a removed value is still used";
    return cfg_precedes(arg->def, use) ? NULL : "a definition does not dominate its use";
}

static const char *check_instr(const IrFunction *fn, const IrInstr *instr)
{
    const char *problem = NULL;

    if (instr->op == IR_GET || instr->op == IR_SET)
        return "a slot is left";
    if (instr->op >= IR_JUMP && instr->next)
        return "a block goes on past its end";
    if (instr->op == IR_PHI && instr->previous && instr->previous->op != IR_PHI)
        return "a phi follows another instruction";
    if (instr->op == IR_PHI && instr->arg_count != instr->block->preds.count)
        return "a phi does not match the predecessors";
    for (unsigned i = 0; i < instr->result_count; i++)
        if (instr->results[i]->def != instr || instr->results[i]->replacement)
            return "a result does not belong to its instruction";
    for (unsigned i = 0; !problem && i < instr->arg_count; i++)
        problem = check_argument(fn, instr, i);
    return problem;
}

const char *ir_validate(const IrFunction *fn)
{
    FOR_EACH_IN (block, fn->blocks) {
        const char *problem = check_edges(block);

        if (problem)
            return problem;
        FOR_EACH_INSTR (instr, block) {
            problem = instr->block == block ? check_instr(fn, instr) : "an instruction is in the wrong block";
            if (problem)
                return arena_printf(fn->unit->arena, "%s (%s from PTX line %u)", problem, ir_op_name(instr->op),
                                    instr->line);
        }
    }
    return NULL;
}

void ir_check(const IrFunction *fn, const char *author)
{
    const char *problem = IS_TEST_BUILD ? ir_validate(fn) : NULL;

    if (problem) {
        fprintf(stderr, "%s broke %s: %s\n", author, fn->source->name, problem);
        abort();
    }
}
