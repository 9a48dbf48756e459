/* Gathers loads from global memory into batches, so that a thread waits once for many. */
#ifndef COMPILER_TRANSFORM_BATCHES_H
#define COMPILER_TRANSFORM_BATCHES_H

#include "compiler/ir/cfg.h"

bool batches_take(const IrInstr *instr);

/* A batch has at most so many words. No thread loads what it did not load before: a load that leaves its branch keeps
 * that branch's test as a guard. Returns how many moved, and refreshes the function. */
unsigned batches_gather(IrFunction *fn, unsigned words);

#endif
