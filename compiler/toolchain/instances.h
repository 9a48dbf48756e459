/* nvcc and clang instantiate a template kernel, and tell its mangled name, for a variable that holds its address. */
#ifndef COMPILER_TOOLCHAIN_INSTANCES_H
#define COMPILER_TOOLCHAIN_INSTANCES_H

#include "common/base/vec.h"

/* The source text of those variables. */
const char *instances_declare(Arena *arena, Strings instances);

/* Reads the mangled names out of the PTX, and blanks the variables. */
Strings instances_take(Arena *arena, char *ptx);

#endif
