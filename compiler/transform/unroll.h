/* Unrolling: in full, early exits included, or by a factor. */
#ifndef COMPILER_TRANSFORM_UNROLL_H
#define COMPILER_TRANSFORM_UNROLL_H

#include "compiler/analysis/ranges.h"

typedef struct {
    unsigned trips; /* for one loop */
    unsigned size;  /* instructions, for one loop once unrolled */
    unsigned total; /* instructions, for the function */
} UnrollLimits;

/* Unrolls the loops, wanted by id, that end within the limits; of nested ones, only the outer. Returns how many.
 * If there were any, the function is simplified and `ranges` is stale. */
unsigned unroll_loops(IrFunction *fn, Ranges *ranges, const bool *wanted, UnrollLimits limits);

/* Puts a loop before this innermost one that runs so many trips at a time, for as long as so many are left. False, with
 * no change, unless analysis/counted.h knows the loop, and lanes that work together in it stay together. It refreshes
 * the function, and the old loop keeps its header. */
bool unroll_partly(IrFunction *fn, IrLoop *loop, unsigned trips);

#endif
