/* A kernel's __device__ and __constant__ variables. A winner is loaded as a module of its own, and would get its own
 * copies of them; so it is rewritten to reach the program's through their addresses. */
#ifndef WORKFLOWS_CAPTURE_VARIABLES_H
#define WORKFLOWS_CAPTURE_VARIABLES_H

#include "compiler/ptx/ptx.h"

/* Those that the kernel or its callees name, but for the compiler's literals. Fails, with the reason, if the kernel has
 * state that lies in no variable and no allocation. */
bool variables_reached(Arena *arena, const PtxModule *module, const PtxFunction *kernel, Strings *names, Error *err);

/* Makes each of these a constant of the same name that holds the variable's address, and has the code go through it. */
bool variables_make_indirect(Arena *arena, PtxModule *module, Strings names, Error *err);

#endif
