/* Inlining, for the passes that must see every access to an array. */
#ifndef COMPILER_TRANSFORM_INLINE_H
#define COMPILER_TRANSFORM_INLINE_H

#include "compiler/ir/ir.h"

/* A copy of the kernel to work on. If it hands arrays of `space` to functions, or they use shared memory, they are
 * inlined in the copy. NULL if the kernel has no array of that space at all. */
IrFunction *inline_for(const IrFunction *kernel, PtxSpace space);

#endif
