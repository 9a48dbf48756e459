/* What to do about the usual reasons why a file from elsewhere does not compile. */
#ifndef COMPILER_TOOLCHAIN_ADVICE_H
#define COMPILER_TOOLCHAIN_ADVICE_H

#include "common/base/arena.h"
#include "common/base/error.h"

/* Adds to a compiler's or ptxas's refusal. `source` is the file that it was given, or NULL. */
void advice_add(Arena *arena, const char *source, Error *err);

/* Adds a line, and shortens the compiler's own words if there is no room for both. */
void advice_append(Error *err, const char *advice);

#endif
