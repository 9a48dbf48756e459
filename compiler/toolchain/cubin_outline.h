/* A cubin's interface, as PTX: its variables, and its kernels with empty bodies. What reads PTX for names and
 * parameters can then read a cubin too. */
#ifndef COMPILER_TOOLCHAIN_CUBIN_OUTLINE_H
#define COMPILER_TOOLCHAIN_CUBIN_OUTLINE_H

#include "common/base/error.h"
#include "common/base/text.h"

/* NULL on failure. It differs for any two cubins. */
const char *cubin_outline(Arena *arena, const Text *cubin, Error *err);

/* The bytes of the section with this name, appended to `contents`. */
bool cubin_read_section(const Text *cubin, const char *name, Text *contents);

#endif
