/* Which thread of a block touches which bytes of global memory. It takes an assumed block; without one, nothing is
 * proved. */
#ifndef COMPILER_ANALYSIS_OWNERS_H
#define COMPILER_ANALYSIS_OWNERS_H

#include "compiler/analysis/linear.h"
#include "compiler/analysis/memory.h"

typedef struct Owners Owners;

Owners *owners_new(Arena *arena, const MemoryMap *memory, Linears *linears);

/* The written buffers of which no two threads of a block touch the same byte, in a kernel whose blocks cannot hand each
 * other data. No barrier changes what a thread knows of these. */
ObjectSet owners_find_private(Owners *owners);

/* Bounds how far the first byte of `access` lies beyond that of `other`, in the threads that may run `other`. False if
 * that is not known. */
bool owners_distance(Owners *owners, const IrInstr *access, const IrInstr *other, int64_t *low, int64_t *high);

#endif
