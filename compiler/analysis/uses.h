/* Who uses each value. */
#ifndef COMPILER_ANALYSIS_USES_H
#define COMPILER_ANALYSIS_USES_H

#include "compiler/ir/cfg.h"

typedef struct {
    IrInstr *instr;
    unsigned index; /* of the argument */
} Use;

typedef struct {
    Use *items; /* in program order */
    size_t count;
} UseList;

/* Indexed by value id. Entry 0, which constants and symbols share, is empty. */
UseList *uses_find(Arena *arena, const IrFunction *fn);

/* Where the value must be available: for a phi, the predecessor. */
static inline IrBlock *use_block(const Use *use)
{
    return use->instr->op == IR_PHI ? use->instr->block->preds.items[use->index] : use->instr->block;
}

#endif
