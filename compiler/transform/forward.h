/* Keeps what a thread knows of global memory in registers, across blocks, loops and barriers. */
#ifndef COMPILER_TRANSFORM_FORWARD_H
#define COMPILER_TRANSFORM_FORWARD_H

#include "compiler/ir/ir.h"

typedef struct {
    unsigned loads, stores; /* that are gone */
    unsigned words;         /* that are kept in their stead */
    const IrInstr *blocked; /* a barrier at which something had to be forgotten; or NULL */
} Forwarded;

/* A load or store of global memory that orders nothing. It may have a hint for the cache. */
bool forward_is_candidate(const IrInstr *instr);

/* Drops the loads of values that are at hand on every way there, and the stores that every way overwrites unseen. If
 * there were any, the function is simplified. */
Forwarded forward_accesses(IrFunction *fn);

#endif
