/* Who waits for whom: at barriers, within a warp, and by polling memory. Callees count, and one that is out of sight
 * may do anything. Passes ask here, and test no barrier's opcode.
 *
 * A barrier pairs arrivals by its number, and not by their place in the code. So threads are in step at a barrier only
 * if they reach every barrier of that number together. */
#ifndef COMPILER_ANALYSIS_WAITS_H
#define COMPILER_ANALYSIS_WAITS_H

#include "compiler/ir/cfg.h"

/* Within one thread block. It stays true while instructions are added and removed, but not blocks. */
typedef struct {
    const bool *certain; /* by block id: every thread is sure to run it equally often */

    /* The first wait at which threads may meet from different places in the code, and so hand each other data with no
     * common barrier between; NULL if there is none. */
    const IrInstr *stagger;

    /* The first wait that a new barrier could hold up for ever; NULL if one may be added in any certain block. */
    const IrInstr *hold_up;

    const bool *agreed;   /* by block id: the threads that have a barrier ahead of them run it equally often */
    uint32_t out_of_step; /* a bit for each barrier number */
} Waits;

Waits waits_find(Arena *arena, const IrFunction *fn);

/* Whether it is a barrier that no thread passes until all the others are at it too, or have exited. */
bool waits_is_in_step(const Waits *waits, const IrInstr *instr);

/* Beyond the thread block. */
typedef struct {
    bool needs_residency; /* it may wait for another block, which must therefore be running */
    bool hears_others;    /* it may learn that another kernel, or the host, has finished writing something */
} WaitsOutside;

WaitsOutside waits_outside(const IrFunction *fn);

#endif
