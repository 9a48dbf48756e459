/* What `specialize` can do with global memory once the buffers are known to be distinct and aligned. */
#ifndef COMPILER_TRANSFORM_BUFFERS_H
#define COMPILER_TRANSFORM_BUFFERS_H

#include "compiler/analysis/memory.h"

/* Each is a count of accesses. */
typedef struct {
    unsigned read_only, saved, joined;
} BufferGains;

/* Leaves the function simplified. */
BufferGains buffers_optimise(IrFunction *fn);

/* Drops repeated accesses to shared memory, and joins neighbouring ones. Leaves the function simplified. */
void buffers_join_shared(IrFunction *fn);

/* vectorize.c: joins neighbouring accesses in global or in shared memory, up to 128 bits. */
unsigned buffers_vectorize(IrFunction *fn, PtxSpace space);

#endif
