/* Edits to the control-flow graph. */
#include "compiler/ir/cfg.h"

#include <assert.h>

IrBlock *cfg_new_block(IrFunction *fn, unsigned rank)
{
    IrBlock *block = ARENA_NEW(fn->arena, IrBlock);

    block->id = (unsigned)fn->blocks.count;
    block->rank = rank;
    VEC_PUSH(fn->arena, fn->blocks, block);
    return block;
}

IrBlock *cfg_new_like(IrFunction *fn, const IrBlock *model)
{
    IrBlock *block = cfg_new_block(fn, model->rank);

    block->no_unroll = model->no_unroll;
    block->is_guard = model->is_guard;
    return block;
}

void cfg_add_edge(IrFunction *fn, IrBlock *from, IrBlock *to)
{
    VEC_PUSH(fn->arena, from->succs, to);
    VEC_PUSH(fn->arena, to->preds, from);
}

static void add_jump(IrFunction *fn, IrBlock *block)
{
    IrInstr *jump = ir_new_instr(fn, IR_JUMP, 0, 0);

    if (block->last) {
        jump->loc = block->last->loc;
        jump->line = block->last->line;
    }
    ir_insert(block, NULL, jump);
}

void cfg_end_with_jump(IrFunction *fn, IrBlock *from, IrBlock *to)
{
    add_jump(fn, from);
    cfg_add_edge(fn, from, to);
}

unsigned cfg_index_of(const IrBlocks *list, const IrBlock *block)
{
    unsigned i = 0;

    while (i < list->count && list->items[i] != block)
        i++;
    return i;
}

void cfg_forget_pred(IrBlock *block, const IrBlock *pred)
{
    unsigned index = cfg_index_of(&block->preds, pred);

    assert(index < block->preds.count);
    block->preds.items[index] = block->preds.items[--block->preds.count];
    FOR_EACH_PHI (phi, block)
        phi->args[index] = phi->args[--phi->arg_count];
}

void cfg_keep_only(IrBlock *from, const IrBlock *kept)
{
    FOR_EACH_IN (succ, from->succs)
        if (succ != kept)
            cfg_forget_pred(succ, from);
    from->succs.items[0] = (IrBlock *)kept;
    from->succs.count = 1;
    from->last->op = IR_JUMP;
    from->last->arg_count = 0;
}

IrBlock *cfg_split_edge(IrFunction *fn, IrBlock *from, IrBlock *to)
{
    IrBlock *middle = cfg_new_block(fn, MAX(from->rank, to->rank));

    add_jump(fn, middle);
    from->succs.items[cfg_index_of(&from->succs, to)] = middle;
    to->preds.items[cfg_index_of(&to->preds, from)] = middle;
    VEC_PUSH(fn->arena, middle->preds, from);
    VEC_PUSH(fn->arena, middle->succs, to);
    return middle;
}

static void move_tail(IrInstr *first, IrBlock *to)
{
    IrBlock *from = first->block;

    for (IrInstr *next; first; first = next) {
        next = first->next;
        ir_remove(first);
        ir_insert(to, NULL, first);
    }
    to->succs = from->succs;
    from->succs = (IrBlocks){0};
    FOR_EACH_IN (succ, to->succs)
        succ->preds.items[cfg_index_of(&succ->preds, from)] = to;
}

IrBlock *cfg_split_block(IrFunction *fn, IrInstr *first)
{
    IrBlock *rest = cfg_new_block(fn, first->block->rank);

    move_tail(first, rest);
    return rest;
}

void cfg_merge_into_pred(IrBlock *block)
{
    IrBlock *pred = block->preds.items[0];

    FOR_EACH_PHI (phi, block)
        ir_replace(phi, phi->args[0]);
    ir_remove(pred->last);
    move_tail(block->first, pred);
    pred->no_unroll |= block->no_unroll;
    block->preds.count = 0;
}

bool loop_contains(const IrLoop *loop, const IrBlock *block)
{
    const IrLoop *inner = block->loop;

    while (inner && inner->depth > loop->depth)
        inner = inner->parent;
    return inner == loop;
}

bool loop_defines(const IrLoop *loop, const IrValue *value)
{
    return value->def && loop_contains(loop, value->def->block);
}

IrBlock **cfg_tree_order(const IrFunction *fn, Arena *arena)
{
    IrBlock **order = ARENA_ARRAY(arena, IrBlock *, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks)
        order[block->tree_begin] = block;
    return order;
}
