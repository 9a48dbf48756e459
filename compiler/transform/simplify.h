/* The clean-ups that every pass leans on. Each wants a refreshed function and says whether it changed it. */
#ifndef COMPILER_TRANSFORM_SIMPLIFY_H
#define COMPILER_TRANSFORM_SIMPLIFY_H

#include "compiler/analysis/ranges.h"
#include "compiler/ir/build.h"

/* Folds constants, propagates copies and removes dead code, no more. It refreshes the function. */
bool simplify_basic(IrFunction *fn);

/* All of the below, until little changes. It refreshes the function. */
void simplify(IrFunction *fn);

/* algebra.c: a simpler value for the result of arithmetic, built before it; NULL if there is none. */
IrValue *simplify_arithmetic(Builder *b, const Ranges *ranges, IrInstr *instr);

/* divide.c: the same for a division or remainder. */
IrValue *simplify_division(Builder *b, const Ranges *ranges, const IrInstr *instr);

/* numbering.c: reuses the result of an equal instruction that dominates. */
bool simplify_by_numbering(IrFunction *fn);

/* branches.c: decides constant branches, merges blocks, and turns branches around nothing into selects. */
bool simplify_branches(IrFunction *fn, bool makes_selects);

/* prepare.c: what every imported function needs before anything is moved. */
void prepare_function(IrFunction *fn, bool contract);

/* contraction.c: writes out which multiplies ptxas would fuse with which adds, so that no later change alters it. */
void contraction_pin(IrFunction *fn);

/* approximations.c: ptxas computes an approximate instruction of a constant better than the GPU does. The first
 * notes which inputs vary in the original, and the second hides those that have become constant since. */
void approximations_note(IrFunction *fn);
void approximations_keep(IrFunction *fn);

#endif
