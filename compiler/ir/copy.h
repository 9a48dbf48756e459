/* The one copier of code: cloning, unrolling and inlining all go through it. */
#ifndef COMPILER_IR_COPY_H
#define COMPILER_IR_COPY_H

#include "compiler/ir/cfg.h"

typedef struct {
    IrFunction *to;
    IrValue **values; /* by an original's id: its latest copy, or NULL where the original itself is meant */
} IrCopier;

/* Values that `from` gains later cannot be copied. */
IrCopier copier_new(Arena *arena, const IrFunction *from, IrFunction *to);

/* Appends the instructions of a block without phis to `twin`. The caller makes the edges. */
void copier_copy_block(const IrCopier *copier, const IrBlock *block, IrBlock *twin);

/* Adds all blocks of the refreshed `from` to `to`, with their edges and phis. Returns the entry's copy, which the
 * others follow in to->blocks. */
IrBlock *copier_copy_body(const IrFunction *from, IrFunction *to);

#endif
