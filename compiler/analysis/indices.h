/* What the index of an array access is made from, and so what it would take to make it constant. */
#ifndef COMPILER_ANALYSIS_INDICES_H
#define COMPILER_ANALYSIS_INDICES_H

#include "compiler/analysis/memory.h"

typedef struct {
    VEC(const IrLoop *) loops; /* whose counters it uses */
    PtxVariables tables;       /* initialised arrays that it is read from, and that are not yet taken for constant */
    const IrInstr *thread;     /* where the thread's index comes in; or NULL */
    const IrInstr *data;       /* where something comes in that cannot be known before the launch; or NULL */
} Index;

Index index_of(Arena *arena, const MemoryMap *memory, const IrInstr *access);

#endif
