/* Which blocks the threads of a thread block go through together. waits.h decides what may be trusted. */
#ifndef COMPILER_ANALYSIS_UNIFORMITY_H
#define COMPILER_ANALYSIS_UNIFORMITY_H

#include "compiler/ir/cfg.h"

typedef enum {
    TRUST_NOTHING,
    TRUST_BARRIERS, /* all threads meet at the same barrier, so a barrier's reduction gives them one result */
    TRUST_MEMORY,   /* only barriers order their accesses too, so a load from one address gives them one value */
} Trust;

/* By block id: all threads run it equally often. A thread that leaves the blocks that matter counts as gone. */
bool *uniformity_find(Arena *arena, const IrFunction *fn, const bool *matters, Trust trust);

/* By block id: the nearest block that every way out passes; NULL if there is none. */
IrBlock **uniformity_post_dominators(Arena *arena, const IrFunction *fn);

/* A barrier for the whole thread block: not a warp's, a cluster's, an arrival, or one with a thread count. */
bool uniformity_is_full_barrier(const IrInstr *instr);

#endif
