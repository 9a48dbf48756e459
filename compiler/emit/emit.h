/* From the IR back to PTX. */
#ifndef COMPILER_EMIT_EMIT_H
#define COMPILER_EMIT_EMIT_H

#include "compiler/ir/ir.h"

/* select.c: a copy in which arithmetic has become PTX instructions. Only the allocator and the emitter can read it. */
IrFunction *emit_select(const IrFunction *fn);

/* emit.c: the function's source with a new body. Constants of the backend's own are added to `module`. */
PtxFunction *emit_function(Arena *arena, const IrFunction *fn, PtxModule *module);

#endif
