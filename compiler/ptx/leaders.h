/* Where the basic blocks of a function's PTX begin. */
#ifndef COMPILER_PTX_LEADERS_H
#define COMPILER_PTX_LEADERS_H

#include "compiler/ptx/ptx.h"

/* A flag for each instruction, and one for the end. A label counts only if something can jump to it. */
bool *ptx_find_leaders(Arena *arena, const PtxFunction *function);

#endif
