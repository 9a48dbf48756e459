/* Code motion that lowers register pressure. */
#ifndef COMPILER_TRANSFORM_SCHEDULE_H
#define COMPILER_TRANSFORM_SCHEDULE_H

#include "compiler/ir/ir.h"

/* Reorders each block where that lowers its peak pressure. Effects keep their order. Returns how many changed. */
unsigned schedule_blocks(IrFunction *fn);

#endif
