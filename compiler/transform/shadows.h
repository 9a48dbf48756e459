/* A thread that reads back its own word of a shared array gets it from a register. The store stays, for the others. */
#ifndef COMPILER_TRANSFORM_SHADOWS_H
#define COMPILER_TRANSFORM_SHADOWS_H

#include "compiler/ir/cfg.h"

/* The function must have its block assumed. Returns how many loads went; if any did, the function is simplified. */
unsigned shadows_keep(IrFunction *fn);

#endif
