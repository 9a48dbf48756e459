/* Makes one thread run several copies of the kernel, instruction by instruction. What the copies have in common is run
 * once. This is one of the orders in which the threads that they stand for could have run, so it is right for any
 * kernel that analysis/ties.h finds free, as long as the copies of warp operations stand for whole warps. */
#ifndef COMPILER_TRANSFORM_JAM_H
#define COMPILER_TRANSFORM_JAM_H

#include "compiler/analysis/ties.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/build.h"

/* The copies form a box, with a power of two along each direction. */
typedef struct {
    unsigned directions, extents[MAX_DIRECTIONS];
    uint64_t instrs; /* the most that they come to; jam_prepare sets it */
} Copies;

/* Adds a direction, and gives the value that is each copy's place along it. Until jam_copies has run, the function must
 * not be simplified or get other slots. */
IrValue *jam_add_direction(Builder *b, Copies *copies, unsigned extent);

/* How many there are of something that differs along these directions, given as bits. */
unsigned jam_count_differing(const Copies *copies, unsigned directions);

/* Why the copies cannot be jammed. The function means the same afterwards. */
Tie jam_prepare(IrFunction *fn, Copies *copies);

/* After jam_prepare has found nothing. It leaves the function simplified. */
void jam_copies(IrFunction *fn, const Copies *copies);

#endif
