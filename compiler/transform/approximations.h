/* Keeps approximate instructions as ptxas treated them in the original. Given a constant, ptxas works out ex2.approx or
 * div.full itself, with other last bits than the hardware's; and it drops the reciprocal of a reciprocal. */
#ifndef COMPILER_TRANSFORM_APPROXIMATIONS_H
#define COMPILER_TRANSFORM_APPROXIMATIONS_H

#include "compiler/ir/build.h"

/* Notes, in the code as it came, which inputs ptxas folds and which it cannot. Returns the first instruction of which
 * that cannot be told, or NULL. Such a function must not be changed. */
const IrInstr *approximations_note(IrFunction *fn);

/* Hides from ptxas the inputs that it could not fold, and now might. False if it can no longer fold one that it did. */
bool approximations_keep(IrFunction *fn);

#endif
