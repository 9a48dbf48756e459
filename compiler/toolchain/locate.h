/* Finds a toolchain's files. */
#ifndef COMPILER_TOOLCHAIN_LOCATE_H
#define COMPILER_TOOLCHAIN_LOCATE_H

#include "compiler/toolchain/toolchain.h"

/* Fills in the paths alone. `spec` is as for toolchain_open. */
bool toolchain_locate(Arena *arena, const char *spec, Toolchain *toolchain, Error *err);

/* Sets only `clang`, from a program or its prefix. */
bool toolchain_locate_clang(Arena *arena, const char *spec, Toolchain *toolchain, Error *err);

/* A tool that may be installed apart from the compilers, such as nvdisasm. NULL if there is none. */
const char *toolchain_locate_tool(Arena *arena, const char *name);

/* Says that `spec` leads to no toolchain. Gives false. */
bool toolchain_refuse(const char *spec, Error *err);

#define TRITON_LIBRARY "_C/libtriton.so"
#define TRITON_PTXAS "backends/nvidia/bin/ptxas"

/* The Triton package that is this folder, or is installed in it; or NULL. */
const char *toolchain_locate_triton(Arena *arena, const char *folder);

/* The ptxas that such a package brings, or NULL. */
const char *toolchain_triton_ptxas(Arena *arena, const char *package);

#endif
