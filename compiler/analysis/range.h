/* What is known of one integer: an interval, some of its bits, and perhaps the object that it points into. */
#ifndef COMPILER_ANALYSIS_RANGE_H
#define COMPILER_ANALYSIS_RANGE_H

#include "compiler/ir/ir.h"

/* The interval is of the value read as signed, so a true predicate is -1. With a base, the value is the address of
 * that variable, or of the buffer that that parameter points to, plus an offset, and the rest describes the offset. */
typedef struct {
    int64_t low, high;
    uint64_t known, ones; /* which bits are known, and which of those are set */
    const PtxVariable *base;
    unsigned bits;   /* 0 while the analysis has not reached the value */
    bool is_generic; /* the base has been converted from its own state space, which changes the number */
} Range;

Range range_any(unsigned bits);
Range range_constant(unsigned bits, uint64_t constant);

/* Any value between the two, wrapped to `bits`. */
Range range_between(unsigned bits, __int128 low, __int128 high);

static inline bool range_is_constant(Range range)
{
    return range.low == range.high && !range.base;
}

static inline bool range_is_natural(Range range)
{
    return range.low >= 0 && !range.base;
}

/* How many of the lowest bits are known. */
unsigned range_low_known(Range range);

/* Forgets the base: what is known of the address itself. */
Range range_absolute(Range range);

Range range_join(Range a, Range b);
bool range_contains(Range outer, Range inner);

/* The part of `range` between two signed bounds; all of it if there is no such part. */
Range range_clip(Range range, __int128 low, __int128 high);

/* The result of arithmetic, given its arguments. */
Range range_compute(const IrInstr *instr, const Range *args);

/* Narrows argument `index` of a comparison that is known to give `truth`. */
Range range_assume(const IrInstr *compare, bool truth, unsigned index, Range range, Range other);

#endif
