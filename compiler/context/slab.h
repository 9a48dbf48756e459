/* Shared memory with a column for each thread, so that no two lanes meet in a bank whichever rows they use. */
#ifndef COMPILER_CONTEXT_SLAB_H
#define COMPILER_CONTEXT_SLAB_H

#include "compiler/context/context.h"

typedef struct {
    IrValue *column; /* the address of this thread's first row */
    unsigned stride; /* between rows */
} Slab;

/* The block's threads, in whole warps; 0 if nothing bounds them. */
unsigned slab_columns(const PassContext *ctx);

/* How many bytes of slab each thread can have; 0, with the reason in `why_not`, if none. */
unsigned slab_room(const PassContext *ctx, const IrFunction *fn, const char **why_not);

/* Each thread gets `rows` rows of `unit` bytes. The function then relies on the block's shape, if that is known. */
Slab slab_new(const PassContext *ctx, IrFunction *fn, unsigned rows, unsigned unit);

#endif
