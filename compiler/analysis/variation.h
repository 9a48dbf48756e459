/* How each value differs within a group of threads that run in step: the lanes of a warp, or the threads whose work one
 * thread is to do. A group may spread in several directions, and a value may differ along only some of them.
 *
 * Neighbours' indices differ only in their lowest bits. Counting those shows that i / 32 is the same in a whole warp,
 * and that `i < 1000` is the same for four neighbours. */
#ifndef COMPILER_ANALYSIS_VARIATION_H
#define COMPILER_ANALYSIS_VARIATION_H

#include "compiler/analysis/ranges.h"
#include "compiler/analysis/regions.h"

enum { MAX_DIRECTIONS = 8, ALL_BITS = 64 };

typedef struct {
    unsigned directions;
    uint8_t (*low_bits)[MAX_DIRECTIONS]; /* by value id: how many of its lowest bits may differ */
    Region **regions;                    /* by block id: of a branch on which the group may part; else NULL */
    bool *is_thinned;                    /* by block id: some of the group may have exited before it */
    bool *is_tied;       /* by position: it shares hidden state, a carry or a call's parameters, with the one before */
    const IrInstr *knot; /* where the group cannot be kept in step, or NULL; the rest is then incomplete */
} Variation;

/* A thread's place along direction N is what the function GETs from slot N. Regions hold no barrier, so barriers must
 * stand first in their blocks. */
Variation variation_among_copies(Arena *arena, const IrFunction *fn, unsigned directions);

/* By block id: the lanes of a warp all run it, equally often. The function must have its block assumed. */
const bool *variation_find_whole_warps(Arena *arena, const IrFunction *fn);

/* A bit for each direction along which the value differs, or along which each thread must run the instruction itself.
 */
unsigned variation_of_value(const Variation *variation, const IrValue *value);
unsigned variation_of_instr(const Variation *variation, const IrInstr *instr);

/* For a quotient by a constant, as it came or as a product and a shift: the dividend. Else NULL. It is right wherever
 * the dividend is not negative. */
IrValue *variation_dividend(const IrInstr *instr, uint64_t *divisor);

#endif
