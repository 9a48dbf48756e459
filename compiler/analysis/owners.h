/* Buffers in which every byte belongs to one thread, so that no barrier can change what a thread knows of its own. */
#ifndef COMPILER_ANALYSIS_OWNERS_H
#define COMPILER_ANALYSIS_OWNERS_H

#include "compiler/analysis/linear.h"
#include "compiler/analysis/memory.h"

/* No two threads of a block touch the same byte of these, and blocks cannot hand each other data. It is empty unless
 * the function has an assumed block. */
ObjectSet owners_find_private(const MemoryMap *memory, Linears *linears);

#endif
