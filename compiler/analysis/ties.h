/* What ties a kernel's threads to their places in the launch. Threads that have no race between them may run in any
 * order that keeps their barriers, so whatever is not listed here is free to move. */
#ifndef COMPILER_ANALYSIS_TIES_H
#define COMPILER_ANALYSIS_TIES_H

#include "compiler/ir/cfg.h"

typedef struct {
    const char *why; /* NULL if there is none */
    const IrInstr *at;
} Tie;

typedef struct {
    Tie of_blocks;      /* they must keep their indices */
    Tie of_threads;     /* they must keep their indices, and each its own flow of control; includes the former */
    Tie of_warps;       /* each warp must keep its lanes */
    Tie of_block_scope; /* they must stay in their block, whose cache keeps them coherent */
    Tie of_tally;       /* a barrier sums up over the block, so no other block may join it */
    bool has_barrier, has_shared;
} Ties;

/* The function must have its block assumed. */
Ties ties_find(const IrFunction *fn);

/* A volatile access to shared memory. Old code counts on a warp's lanes making those in step. */
bool ties_is_lockstep(const IrInstr *instr);

#endif
