/* Which values are live where. A phi's result is born in its block, and its arguments are live out of the preds. */
#ifndef COMPILER_ANALYSIS_LIVENESS_H
#define COMPILER_ANALYSIS_LIVENESS_H

#include "compiler/analysis/uses.h"

typedef struct {
    const IrFunction *fn;
    UseList *uses;
    IrValues *in, *out; /* by block id; each list is sorted by value id */
} Liveness;

Liveness liveness_find(Arena *arena, const IrFunction *fn);

/* Whether one is live where the other is defined. */
bool liveness_interfere(const Liveness *liveness, const IrValue *a, const IrValue *b);

#endif
