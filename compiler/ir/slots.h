/* Slots: variables that may be assigned many times. Whatever would break SSA form (reading PTX, copying blocks,
 * turning memory into registers) writes GETs and SETs instead, and slots_promote then restores the form. */
#ifndef COMPILER_IR_SLOTS_H
#define COMPILER_IR_SLOTS_H

#include "compiler/ir/build.h"

unsigned slots_new(IrFunction *fn, unsigned bits);
IrValue *slots_get(Builder *b, unsigned slot);
void slots_set(Builder *b, unsigned slot, IrValue *value);

/* Replaces the block's phis by slots that its predecessors set. */
void slots_demote_phis(IrFunction *fn, IrBlock *block);

/* Turns every slot into SSA values, and refreshes the function. Some of the new phis may be dead or trivial. */
void slots_promote(IrFunction *fn);

#endif
