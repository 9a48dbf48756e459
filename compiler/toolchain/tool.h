/* Runs a compiler as a subprocess. */
#ifndef COMPILER_TOOLCHAIN_TOOL_H
#define COMPILER_TOOLCHAIN_TOOL_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"

/* Runs `argv`, then reads and removes the file `product`. A refusal is ERROR_INPUT; a crash is ERROR_SYSTEM. */
bool tool_run(Arena *arena, Strings argv, const char *product, Text *contents, const char **log, Error *err);

/* The log from the line of its first error on, since a message has room only for so much. */
const char *tool_first_error(const char *log);

#endif
