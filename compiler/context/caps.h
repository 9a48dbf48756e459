/* Caps on registers, for the passes whose unrolling tempts ptxas to take more than the kernel needs. */
#ifndef COMPILER_CONTEXT_CAPS_H
#define COMPILER_CONTEXT_CAPS_H

#include "compiler/context/context.h"

/* Both hold a measured version against the current one. */
bool caps_loses_warps(const PassContext *ctx, const Version *version);
bool caps_spills_more(const PassContext *ctx, const Version *version);

/* Drops a cap that the backend chose for earlier code, and keeps the user's own. */
void caps_release(const PassContext *ctx, IrFunction *fn);

/* Under `auto`: whether the grid may be resident all at once now, and would not be with the version's fewer warps. A
 * second wave for a few blocks costs more than any pass saves. */
bool caps_may_add_wave(const PassContext *ctx, const Version *version);

/* The version under the cap that wins back the most of the current one's resident warps; else itself. A cap that makes
 * ptxas spill must win half as many warps again, and satisfy the cost model. */
Version caps_keep_warps(PassContext *ctx, Version version);

/* ptxas may spill by its own choice, to keep more warps resident than anybody asked for. This gives the version under
 * a higher cap that ends those spills; else itself. */
Version caps_end_spills(PassContext *ctx, Version version);

/* Whichever of those two the version needs. */
Version caps_settle(PassContext *ctx, Version version);

#endif
