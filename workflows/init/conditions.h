/* The macros that a source's #if and #elif lines test, as in `#if WIDTH == 2`. `code` comes from source_code_only. */
#ifndef WORKFLOWS_INIT_CONDITIONS_H
#define WORKFLOWS_INIT_CONDITIONS_H

#include "common/base/vec.h"

/* A test for equality tells a value that was meant. Others, such as `WIDTH > 1` or a name alone, only suggest one. */
typedef enum { TESTS_OF_EQUALITY, ALL_TESTS } Tests;

/* Those of them that the source does not define. */
Strings conditions_names(Arena *arena, const char *code, Tests which);

/* For each test a value that meets it, each once and in the source's order. */
Strings conditions_values(Arena *arena, const char *code, Tests which, const char *name);

#endif
