/* Divides a launch's work among fewer threads and blocks. */
#ifndef COMPILER_TRANSFORM_COARSEN_H
#define COMPILER_TRANSFORM_COARSEN_H

#include "common/data/coarsening.h"
#include "compiler/transform/jam.h"

/* The block that these factors leave, before any are merged. */
Dim3 coarsen_block(Dim3 block, Coarsening factors);

/* Gives the function its new launch and indices, all but jamming the `copies`. It must have its block and grid assumed,
 * and no tie of its threads. `dynamic_bytes` is updated. Returns why it cannot be done; the function is then spoilt. */
Tie coarsen_prepare(IrFunction *fn, const Ties *ties, Coarsening factors, uint32_t *dynamic_bytes, Copies *copies);

/* The last step, after jamming. Where each of the merged blocks lies within one warp, its barriers hold that warp only.
 */
void coarsen_narrow_barriers(IrFunction *fn, Dim3 old_block, Coarsening factors);

/* Coarsening adds branches, after which ptxas need not bring a warp's lanes together again. This makes them meet around
 * each access that counts on it, and puts the whole warp for the active lanes. It comes before coarsen_prepare. */
void coarsen_keep_lockstep(IrFunction *fn);

#endif
