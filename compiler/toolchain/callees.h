/* The functions that a kernel may call, from the text of its PTX: it serves a module that the parser refuses too. */
#ifndef COMPILER_TOOLCHAIN_CALLEES_H
#define COMPILER_TOOLCHAIN_CALLEES_H

#include "common/base/json.h"

typedef struct {
    Strings reached;  /* a call through a pointer may reach any function whose address is taken */
    Strings others;   /* the module's remaining functions and kernels */
    bool recurses;    /* by direct calls */
    bool may_recurse; /* through pointers: a function that it reaches calls one */
} Callees;

Callees callees_of(Arena *arena, const char *ptx, const char *symbol);

#endif
