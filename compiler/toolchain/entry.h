/* Finds the kernel or variable that a C++ name means among a module's mangled symbols. */
#ifndef COMPILER_TOOLCHAIN_ENTRY_H
#define COMPILER_TOOLCHAIN_ENTRY_H

#include "common/data/entry_name.h"
#include "compiler/ptx/ptx.h"

/* `name` is a symbol, "ns::kernel", "kernel<float, 4>", a short name or, among overloads, "kernel(float *, int)". */
const PtxFunction *entry_find(Arena *arena, const PtxModule *module, const char *name, Error *err);
const PtxVariable *entry_find_variable(Arena *arena, const PtxModule *module, const char *name, Error *err);

/* The one of `symbols` that `name` means, or NULL. */
const char *entry_choose(Arena *arena, Strings symbols, const char *name);

/* For each of a module's kernels, a name for `entry`: with its parameters only where it is overloaded. */
Strings entry_names(Arena *arena, Strings symbols);

#endif
