/* The driver refuses a launch with the wrong block, but knows nothing of the other facts. Where no launcher checks
 * them, the kernel must. */
#ifndef COMPILER_GUARD_H
#define COMPILER_GUARD_H

#include "common/base/arena.h"
#include "common/base/error.h"

/* Makes each kernel of the backend's output trap at its start if its grid or an argument is not the one in its facts,
 * or if a buffer is misaligned or given twice. It cannot see a buffer's length, or afford to read a table. */
bool guard_kernels(Arena *arena, const char *ptx, const char **guarded, Error *err);

#endif
