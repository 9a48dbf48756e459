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

/* prepare.c: what every imported function needs before anything is moved. Returns what approximations_note does. */
const IrInstr *prepare_function(IrFunction *fn);

#endif
