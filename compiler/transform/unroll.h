/* Full unrolling, early exits included. */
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

#endif
