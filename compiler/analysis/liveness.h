/* Which values are live where. A phi's result is born in its block, and its arguments are live out of the preds. */
#ifndef COMPILER_ANALYSIS_LIVENESS_H
#define COMPILER_ANALYSIS_LIVENESS_H

#include "compiler/analysis/uses.h"

/* The blocks with ids from `begin` up to, but without, `end`. */
typedef struct {
    unsigned begin, end;
} BlockRun;

typedef VEC(BlockRun) BlockRuns;

typedef struct {
    const IrFunction *fn;
    UseList *uses;
    BlockRuns *in, *out; /* by value id, in order */
    IrValues crossing;   /* those that outlive their block, by id */
} Liveness;

Liveness liveness_find(Arena *arena, const IrFunction *fn);

/* At the block's start, and at its end. */
bool liveness_is_in(const Liveness *liveness, const IrValue *value, const IrBlock *block);
bool liveness_is_out(const Liveness *liveness, const IrValue *value, const IrBlock *block);

/* The id of the first block from this one on at whose end it is not live; 0 if that is this one. */
unsigned liveness_out_until(const Liveness *liveness, const IrValue *value, const IrBlock *block);

typedef enum { LIVE_IN, LIVE_OUT } LiveSide;

/* All that are so, sorted by id. It looks at every value that outlives its block. */
IrValues liveness_list(Arena *arena, const Liveness *liveness, const IrBlock *block, LiveSide side);

/* Whether a result that is made before the instruction is still needed after it. */
bool liveness_is_after(const Liveness *liveness, const IrValue *value, const IrInstr *instr);

/* Whether one is live where the other is defined. */
bool liveness_interfere(const Liveness *liveness, const IrValue *a, const IrValue *b);

#endif
