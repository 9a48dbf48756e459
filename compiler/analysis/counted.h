/* Loops that count: their only way out is at the end of a trip, by a comparison of a counter that moves in constant
 * steps towards a bound that stays. */
#ifndef COMPILER_ANALYSIS_COUNTED_H
#define COMPILER_ANALYSIS_COUNTED_H

#include "compiler/ir/cfg.h"

typedef struct {
    IrBlock *latch;         /* it ends a trip */
    const IrInstr *counter; /* a phi of the header */
    const IrInstr *test;
    unsigned side; /* the test's argument that is the counter plus `added`; the other is the bound */
    int64_t added, step;
    bool goes_on_if; /* what the test gives for another trip */
} Counted;

bool counted_find(const IrLoop *loop, Counted *counted);

#endif
