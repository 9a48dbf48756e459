/* Runs a kernel's bookkeeping at compile time: counters in registers and in local memory, through nested loops. */
#ifndef COMPILER_TRANSFORM_UNFOLD_H
#define COMPILER_TRANSFORM_UNFOLD_H

#include "compiler/ir/ir.h"

typedef enum { UNFOLD_FOR_ACCESSES, UNFOLD_FOR_STORES } UnfoldAim;

/* A simplified copy, in which the loops are unrolled whose accesses (or stores) to local arrays thereby get constant
 * indices. `loops` grows by how many those were. NULL if there is none. */
IrFunction *unfold_loops(const IrFunction *original, UnfoldAim aim, unsigned *loops);

#endif
