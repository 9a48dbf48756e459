/* Blocks and edges, and what is derived from them: order, dominators and loops. */
#ifndef COMPILER_IR_CFG_H
#define COMPILER_IR_CFG_H

#include "compiler/ir/ir.h"

/* Empty, with no last instruction yet. This moves fn->blocks, so iterate over a copy of that list. */
IrBlock *cfg_new_block(IrFunction *fn, unsigned rank);
IrBlock *cfg_new_like(IrFunction *fn, const IrBlock *model);

/* The caller gives the phis of `to` their new argument. */
void cfg_add_edge(IrFunction *fn, IrBlock *from, IrBlock *to);
void cfg_end_with_jump(IrFunction *fn, IrBlock *from, IrBlock *to);

unsigned cfg_index_of(const IrBlocks *list, const IrBlock *block);

/* Takes an edge out of the predecessors and the phis; the caller mends the other end. */
void cfg_forget_pred(IrBlock *block, const IrBlock *pred);

/* Makes a block's branch or switch a jump to one of its successors. */
void cfg_keep_only(IrBlock *from, const IrBlock *kept);

/* Puts a new block on the edge. */
IrBlock *cfg_split_edge(IrFunction *fn, IrBlock *from, IrBlock *to);

/* Moves `first` and all after it to a new block, which gets the successors; the old one is left with no end. */
IrBlock *cfg_split_block(IrFunction *fn, IrInstr *first);

/* Moves everything from `block` to the end of its only predecessor, which jumps there. */
void cfg_merge_into_pred(IrBlock *block);

void cfg_refresh(IrFunction *fn);

static inline bool cfg_dominates(const IrBlock *a, const IrBlock *b)
{
    return a->tree_begin <= b->tree_begin && b->tree_begin < a->tree_end;
}

static inline bool cfg_precedes(const IrInstr *a, const IrInstr *b)
{
    return a->block == b->block ? a->position < b->position : cfg_dominates(a->block, b->block);
}

/* The blocks in a preorder of the dominator tree. */
IrBlock **cfg_tree_order(const IrFunction *fn, Arena *arena);

bool loop_contains(const IrLoop *loop, const IrBlock *block);
bool loop_defines(const IrLoop *loop, const IrValue *value);

#endif
