/* Who may read or write an object in global or constant memory.
 *
 * Buffers that are assumed distinct are distinct from each other, and from nothing else: a pointer that is loaded from
 * memory may point into one, and so may a callee's, and a buffer may be a variable of the module. */
#ifndef COMPILER_ANALYSIS_REACH_H
#define COMPILER_ANALYSIS_REACH_H

#include "compiler/analysis/memory.h"

/* What an instruction may touch in global memory, with every buffer for a variable of the module. */
ObjectSet reach_touched(const MemoryMap *memory, const IrInstr *instr);

/* Whether moving the plain global or shared `access` past `other` could change what either sees. */
bool reach_conflicts(const MemoryMap *memory, const IrInstr *access, const IrInstr *other);

/* Whether `other` may change some byte of the objects that a global or generic load reads from, .nc or not. */
bool reach_may_change(const MemoryMap *memory, const IrInstr *load, const IrInstr *other);

/* The objects that may change while the kernel runs, by its own doing or by that of someone it waits for. */
ObjectSet reach_find_changing(const MemoryMap *memory);

typedef enum {
    WRITTEN_NEVER,
    WRITTEN_UNLESS_CONST, /* other code of the module has its name or address, and may use it to write */
    WRITTEN_MAYBE,
} Written;

/* What device code may do to a variable that the kernel names, in this launch or an earlier one. */
Written reach_judge_variable(const MemoryMap *memory, const PtxVariable *variable);

#endif
