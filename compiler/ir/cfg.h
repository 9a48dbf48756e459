/* Blocks and edges, and what is derived from them: order, dominators and loops. */
#ifndef COMPILER_IR_CFG_H
#define COMPILER_IR_CFG_H

#include "compiler/ir/ir.h"

/* Empty, with no last instruction yet. This moves fn->blocks, so iterate over a copy of that list. */
Block *cfg_new_block(Function *fn, unsigned rank);
Block *cfg_new_like(Function *fn, const Block *model);

/* The caller gives the phis of `to` their new argument. */
void cfg_add_edge(Function *fn, Block *from, Block *to);
void cfg_end_with_jump(Function *fn, Block *from, Block *to);

unsigned cfg_index_of(const Blocks *list, const Block *block);

/* Takes an edge out of the predecessors and the phis; the caller mends the other end. */
void cfg_forget_pred(Block *block, const Block *pred);

/* Makes a block's branch or switch a jump to one of its successors. */
void cfg_keep_only(Block *from, const Block *kept);

/* Puts a new block on the edge. */
Block *cfg_split_edge(Function *fn, Block *from, Block *to);

/* Moves `first` and all after it to a new block, which gets the successors; the old one is left with no end. */
Block *cfg_split_block(Function *fn, Instr *first);

/* Moves everything from `block` to the end of its only predecessor, which jumps there. */
void cfg_merge_into_pred(Block *block);

void cfg_refresh(Function *fn);

static inline bool cfg_dominates(const Block *a, const Block *b)
{
    return a->tree_begin <= b->tree_begin && b->tree_begin < a->tree_end;
}

static inline bool cfg_precedes(const Instr *a, const Instr *b)
{
    return a->block == b->block ? a->position < b->position : cfg_dominates(a->block, b->block);
}

/* The blocks in a preorder of the dominator tree. */
Block **cfg_tree_order(const Function *fn, Arena *arena);

bool loop_contains(const Loop *loop, const Block *block);
bool loop_defines(const Loop *loop, const Value *value);

#endif
