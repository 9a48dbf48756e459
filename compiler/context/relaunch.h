/* What the passes that change the launch share: where they start, and how their offers are judged. */
#ifndef COMPILER_CONTEXT_RELAUNCH_H
#define COMPILER_CONTEXT_RELAUNCH_H

#include "compiler/analysis/ties.h"
#include "compiler/context/assume.h"

/* A version with a new launch, and what is known of that launch. */
typedef struct {
    Version version;
    Known *known;
    unsigned resident_warps;
} Relaunched;

/* A copy of the kernel with its block and grid assumed, and what ties its threads. NULL, after a remark, if the launch
 * is unknown, or if the blocks, or where it `moves_threads` the threads, must stay where they are. */
IrFunction *relaunch_begin(PassContext *ctx, bool moves_threads, Ties *ties);

/* Remarks that the pass declined. */
void relaunch_decline(PassContext *ctx, Tie tie);

/* `fn` has its new block and grid assumed. Joins its accesses and measures it. Returns why it cannot be used, or NULL.
 */
const char *relaunch_measure(PassContext *ctx, IrFunction *fn, uint32_t dynamic_shared_bytes, Relaunched *offer);

void relaunch_adopt(PassContext *ctx, const Relaunched *offer, const char *word);

/* Measures and adopts, or says why not. */
void relaunch_offer(PassContext *ctx, IrFunction *fn, const char *word);

#endif
