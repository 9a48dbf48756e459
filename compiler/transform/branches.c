/* Simplifies the control-flow graph. Blocks that this cuts off stay in the list until the next refresh. */
#include "compiler/transform/simplify.h"

enum { MAX_SELECTS = 4 };

static bool decide(IrBlock *block)
{
    IrInstr *end = block->last;

    if (end->op != IR_BRANCH && end->op != IR_SWITCH)
        return false;

    const IrValue *test = end->args[0] = ir_resolve(end->args[0]);
    if (end->op == IR_BRANCH && ir_defined_by(test, IR_XOR) && ir_equals(test->def->args[1], 1)) {
        IrBlock *taken = block->succs.items[0];

        block->succs.items[0] = block->succs.items[1];
        block->succs.items[1] = taken;
        end->args[0] = test->def->args[0];
        return true;
    }

    uint64_t chosen = end->op == IR_BRANCH ? !test->constant : test->constant;
    if (!ir_is_constant(test) || chosen >= block->succs.count)
        return false;
    cfg_keep_only(block, block->succs.items[chosen]);
    return true;
}

/* Where a successor leads if it does nothing; else itself. */
static IrBlock *beyond(IrBlock *succ)
{
    return succ->first->op == IR_JUMP && succ->preds.count == 1 ? succ->succs.items[0] : succ;
}

/* A branch whose sides do nothing but choose the arguments of a few phis. */
static bool make_selects(IrFunction *fn, IrBlock *block)
{
    IrBlock *sides[] = {block->succs.items[0], block->succs.items[1]}, *join = beyond(sides[0]);
    unsigned edges[2], selects = 0;

    if (join != beyond(sides[1]) || join->id <= block->id)
        return false;
    for (int i = 0; i < 2; i++)
        edges[i] = cfg_index_of(&join->preds, sides[i] == join ? block : sides[i]);
    FOR_EACH_PHI (phi, join) {
        ir_resolve_args(phi);
        if (phi->args[edges[0]] == phi->args[edges[1]])
            continue;
        if (phi->results[0]->bits == 8 || phi->results[0]->bits > 64 || ++selects > MAX_SELECTS ||
            phi->args[edges[0]]->kind == VALUE_UNDEFINED || phi->args[edges[1]]->kind == VALUE_UNDEFINED)
            return false;
    }

    Builder b = build_before(fn, block->last);
    FOR_EACH_PHI (phi, join)
        if (phi->args[edges[0]] != phi->args[edges[1]])
            phi->args[edges[0]] = build_select(&b, block->last->args[0], phi->args[edges[0]], phi->args[edges[1]]);
    cfg_keep_only(block, sides[0]);
    return true;
}

/* A block that nothing leads to lets go of its successors at once, so that they can be merged in this same sweep. */
static void cut_off(IrBlock *block)
{
    FOR_EACH_IN (succ, block->succs)
        cfg_forget_pred(succ, block);
    block->succs.count = 0;
}

bool simplify_branches(IrFunction *fn, bool makes_selects)
{
    bool changed = false;

    FOR_EACH_IN (block, fn->blocks) {
        if (block->id > 0 && block->preds.count == 0) {
            cut_off(block);
            continue;
        }
        changed |= decide(block);
        changed |= makes_selects && block->last->op == IR_BRANCH && make_selects(fn, block);
    }
    FOR_EACH_IN (block, fn->blocks) {
        if (block->preds.count == 1 && block->preds.items[0]->id < block->id &&
            block->preds.items[0]->last->op == IR_JUMP) {
            cfg_merge_into_pred(block);
            changed = true;
        }
    }
    return changed;
}
