/* The front end turns a division by a literal into products and shifts, in one of several ways. This finds those of
 * small natural numbers again, and their remainders, so that they look like divisions by a specialised argument. */
#ifndef COMPILER_TRANSFORM_QUOTIENTS_H
#define COMPILER_TRANSFORM_QUOTIENTS_H

#include "compiler/ir/cfg.h"

void quotients_restore(IrFunction *fn);

#endif
