/* Renews what is derived from the graph: block order, dominators (Cooper, Harvey and Kennedy's iteration), natural
 * loops, and the numbering of values and instructions. */
#include "compiler/ir/cfg.h"

#include <limits.h>

#define UNSEEN UINT_MAX

/* Going to the latest successor first makes reverse postorder follow the original text. */
static IrBlock *latest_unseen_succ(const IrBlock *block)
{
    IrBlock *latest = NULL;

    FOR_EACH_IN (succ, block->succs)
        if (succ->id == UNSEEN && (!latest || succ->rank > latest->rank))
            latest = succ;
    return latest;
}

static void order_blocks(IrFunction *fn)
{
    IrBlocks stack = {0}, finished = {0};

    FOR_EACH_IN (block, fn->blocks)
        block->id = UNSEEN;
    fn->blocks.items[0]->id = 0;
    VEC_PUSH(NULL, stack, fn->blocks.items[0]);
    while (stack.count) {
        IrBlock *next = latest_unseen_succ(stack.items[stack.count - 1]);

        if (next) {
            next->id = 0;
            VEC_PUSH(NULL, stack, next);
        } else {
            VEC_PUSH(NULL, finished, stack.items[--stack.count]);
        }
    }
    FOR_EACH_IN (block, fn->blocks)
        FOR_EACH_IN (succ, block->succs)
            if (block->id == UNSEEN && succ->id != UNSEEN)
                cfg_forget_pred(succ, block);
    fn->blocks.count = finished.count;
    for (unsigned i = 0; i < finished.count; i++) {
        IrBlock *block = fn->blocks.items[i] = finished.items[finished.count - 1 - i];

        block->id = i;
        block->dominator = NULL;
        block->loop = NULL;
        block->tree_end = 1;
    }
    VEC_FREE(stack);
    VEC_FREE(finished);
}

static IrBlock *common_dominator(IrBlock *a, IrBlock *b)
{
    while (a && b && a != b) {
        if (a->id > b->id)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a ? a : b;
}

static void find_dominators(IrFunction *fn)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_IN (block, fn->blocks) {
            IrBlock *dominator = NULL;

            FOR_EACH_IN (pred, block->preds)
                if (pred->dominator || pred->id == 0)
                    dominator = common_dominator(dominator, pred);
            changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
}

/* tree_end holds first the size of the subtree, then the next free number in it, and so at last its end. */
static void number_tree(IrFunction *fn)
{
    for (size_t i = fn->blocks.count; i-- > 1;)
        fn->blocks.items[i]->dominator->tree_end += fn->blocks.items[i]->tree_end;
    FOR_EACH_IN (block, fn->blocks) {
        block->tree_begin = block->dominator ? block->dominator->tree_end : 0;
        if (block->dominator)
            block->dominator->tree_end += block->tree_end;
        block->tree_end = block->tree_begin + 1;
    }
}

/* Outer loops come first, so an inner one takes its blocks over. */
static void find_loop(IrFunction *fn, IrBlock *header, IrBlocks *work)
{
    IrLoop *loop = ARENA_NEW(fn->loop_arena, IrLoop), *parent = header->loop;

    *loop = (IrLoop){header, parent, .id = (unsigned)fn->loops.count, .depth = parent ? parent->depth + 1 : 1,
                     .is_innermost = true};
    if (parent)
        parent->is_innermost = false;
    VEC_PUSH(fn->arena, fn->loops, loop);
    header->loop = loop;
    while (work->count) {
        IrBlock *block = work->items[--work->count];

        if (block->loop == loop)
            continue;
        block->loop = loop;
        FOR_EACH_IN (pred, block->preds)
            VEC_PUSH(NULL, *work, pred);
    }
}

static void find_loops(IrFunction *fn)
{
    IrBlocks latches = {0};

    arena_free(fn->loop_arena);
    fn->loop_arena = arena_new();
    fn->loops.count = 0;
    fn->irreducible = false;
    FOR_EACH_IN (block, fn->blocks) {
        FOR_EACH_IN (pred, block->preds) {
            if (cfg_dominates(block, pred))
                VEC_PUSH(NULL, latches, pred);
            else
                fn->irreducible |= pred->id >= block->id;
        }
        if (latches.count)
            find_loop(fn, block, &latches);
    }
    FOR_EACH_IN (block, fn->blocks)
        for (IrLoop *loop = block->loop; loop; loop = loop->parent)
            VEC_PUSH(fn->loop_arena, loop->blocks, block);
    VEC_FREE(latches);
}

void cfg_refresh(IrFunction *fn)
{
    order_blocks(fn);
    find_dominators(fn);
    number_tree(fn);
    find_loops(fn);
    fn->value_count = 1;
    fn->instr_count = 0;
    FOR_ALL_INSTRS (instr, fn) {
        instr->position = fn->instr_count++;
        ir_resolve_args(instr);
        for (unsigned i = 0; i < instr->result_count; i++)
            instr->results[i]->id = fn->value_count++;
    }
}
