/* The code that threads run apart, between a branch on which they differ and the block where they meet again. */
#ifndef COMPILER_ANALYSIS_REGIONS_H
#define COMPILER_ANALYSIS_REGIONS_H

#include "compiler/ir/cfg.h"

typedef struct {
    IrBlock *join;   /* NULL if they never meet again */
    IrBlocks blocks; /* in order; the branch's own is among them only if a loop leads back to it */
    bool *has;       /* by block id */
    unsigned size;   /* in instructions */
    bool has_barrier, has_warp_operation, has_access;
    bool leaves;                           /* a thread may exit within it */
    IrValues live_at_branch, live_at_join; /* analysis/variation.h fills these in */
} Region;

/* `join` is the branch's post-dominator, or NULL. */
Region region_find(Arena *arena, const IrFunction *fn, const IrBlock *branch, IrBlock *join);

/* For a region with a barrier: a smaller one, at whose join all threads meet but those that exit before any barrier.
 * False if there is none. Barriers must stand first in their blocks. */
bool region_cut_before_barriers(Arena *arena, const IrFunction *fn, const IrBlock *branch, Region *region);

#endif
