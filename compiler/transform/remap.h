/* Gives a kernel another launch. The caller works out each thread's old indices from its new ones, and the kernel then
 * runs on those. The function must have its block and grid assumed. */
#ifndef COMPILER_TRANSFORM_REMAP_H
#define COMPILER_TRANSFORM_REMAP_H

#include "compiler/ir/build.h"

typedef struct {
    Builder b;                     /* before all the old code */
    IrValue *thread[3], *block[3]; /* the new indices, which the caller replaces by the old */
    IrValue *is_wanted;            /* NULL for every thread */
    IrInstrs reads;
    Dim3 old_grid, old_block;
} Remap;

Remap remap_begin(IrFunction *fn, Dim3 grid, Dim3 block);

/* index * factor + addend. */
IrValue *remap_combine(Remap *remap, IrValue *index, uint32_t factor, IrValue *addend);

/* Where the new launch covers more than the old: threads with an index of `limit` or more exit at once. */
void remap_keep_below(Remap *remap, IrValue *index, uint32_t limit);

/* The shared memory of the old block `which`, among `count` that the new one stands for, each with `dynamic_bytes`.
 * Gives the new launch's dynamic bytes. */
uint64_t remap_shared(Remap *remap, IrValue *which, unsigned count, uint32_t dynamic_bytes);

/* Refreshes the function. */
void remap_finish(Remap *remap);

/* Whether a GPU takes such a launch. */
bool remap_can_launch(Dim3 grid, Dim3 block);

#endif
