/* Finds a toolchain's files. */
#ifndef COMPILER_TOOLCHAIN_LOCATE_H
#define COMPILER_TOOLCHAIN_LOCATE_H

#include "compiler/toolchain/toolchain.h"

/* Fills in the paths alone. `spec` is as for toolchain_open. */
bool toolchain_locate(Arena *arena, const char *spec, Toolchain *toolchain, Error *err);

#endif
