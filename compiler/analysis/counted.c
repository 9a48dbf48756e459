#include "compiler/analysis/counted.h"

#include "compiler/analysis/ranges.h"

static IrBlock *find_latch(const IrLoop *loop)
{
    IrBlock *latch = NULL;

    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_IN (succ, block->succs) {
            if (succ != loop->header && loop_contains(loop, succ))
                continue;
            if (latch && latch != block)
                return NULL;
            latch = block;
        }
    }
    return latch && latch->last->op == IR_BRANCH ? latch : NULL;
}

static bool nears_bound(const Counted *counted)
{
    if (counted->test->op == IR_EQ || counted->test->op == IR_NE)
        return counted->goes_on_if == (counted->test->op == IR_NE);

    bool is_below = counted->goes_on_if == (counted->side == 0);
    return is_below == (counted->step > 0);
}

bool counted_find(const IrLoop *loop, Counted *counted)
{
    IrBlock *latch = find_latch(loop);
    const IrInstr *test = latch ? latch->last->args[0]->def : NULL;

    if (!test || !ir_is_compare(test->op) || test->args[0]->bits < 32 ||
        loop_contains(loop, latch->succs.items[0]) == loop_contains(loop, latch->succs.items[1]))
        return false;
    *counted = (Counted){.latch = latch,
                         .test = test,
                         .side = loop_defines(loop, test->args[1]),
                         .goes_on_if = latch->succs.items[0] == loop->header};

    const IrValue *value = ranges_strip_addends(test->args[counted->side], &counted->added);
    const IrInstr *phi = counted->counter = ir_defined_by(value, IR_PHI);
    if (!phi || phi->block != loop->header || loop_defines(loop, test->args[!counted->side]) ||
        ranges_strip_addends(phi->args[cfg_index_of(&loop->header->preds, latch)], &counted->step) != value)
        return false;
    counted->step = sign_extend((uint64_t)counted->step, value->bits);
    return counted->step && nears_bound(counted);
}
