/* Finds the kernel or variable that a C++ name means among a module's mangled symbols. */
#ifndef COMPILER_TOOLCHAIN_ENTRY_H
#define COMPILER_TOOLCHAIN_ENTRY_H

#include "compiler/ptx/ptx.h"

/* `name` is a symbol, "ns::kernel", "kernel<float, 4>" or, among overloads, "kernel(float *, int)". */
const PtxFunction *entry_find(Arena *arena, const PtxModule *module, const char *name, Error *err);
const PtxVariable *entry_find_variable(Arena *arena, const PtxModule *module, const char *name, Error *err);

/* The one of `symbols` that `name` means, or NULL. */
const char *entry_choose(Arena *arena, Strings symbols, const char *name);

/* As the source spells it: with its named namespaces, and without a return type or parameters. */
const char *entry_source_name(Arena *arena, const char *symbol);

/* With its parameters, and the same in every checkout, release of CUB or Thrust, and way of linking. */
const char *entry_signature(Arena *arena, const char *symbol);
const char *entry_without_parameters(Arena *arena, const char *name);

/* For each of a module's kernels, a name for `entry`: with its parameters only where it is overloaded. */
Strings entry_names(Arena *arena, Strings symbols);

/* The name of the source file, for the symbols that nvcc puts it in; else NULL. Its punctuation is lost. */
const char *entry_file(Arena *arena, const char *symbol);

#endif
