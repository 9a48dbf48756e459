/* The macros that a source's #if and #elif lines compare with whole numbers, as in `#if WIDTH == 2`.
 * `code` comes from source_code_only. */
#ifndef WORKFLOWS_INIT_CONDITIONS_H
#define WORKFLOWS_INIT_CONDITIONS_H

#include "common/base/vec.h"

/* Those of them that the source does not define. */
Strings conditions_names(Arena *arena, const char *code);

/* The numbers that the macro is tested to equal, each once and in the source's order. */
Strings conditions_values(Arena *arena, const char *code, const char *name);

#endif
