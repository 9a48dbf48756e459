/* Which blocks the threads of a thread block go through together. */
#ifndef COMPILER_ANALYSIS_UNIFORMITY_H
#define COMPILER_ANALYSIS_UNIFORMITY_H

#include "compiler/ir/cfg.h"

/* A barrier for the whole thread block: not a warp's, a cluster's, an arrival, or one with a thread count. */
bool uniformity_is_full_barrier(const IrInstr *instr);

/* By block id: every thread is sure to run it equally often. Nothing read from writable memory is trusted. */
bool *uniformity_find_certain(Arena *arena, const IrFunction *fn);

/* By block id: the threads that have a barrier ahead of them run it equally often, if the kernel is free of races.
 * So a full barrier in such a block is one and the same for all who wait. */
bool *uniformity_find_agreed(Arena *arena, const IrFunction *fn);

#endif
