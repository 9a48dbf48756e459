/* The Python that T1 files write their values in: lists, range(), list(), comprehensions, and + between them.
 * It is parsed, never run. */
#ifndef COORDINATOR_SUITE_PYTHON_LIST_H
#define COORDINATOR_SUITE_PYTHON_LIST_H

#include "common/error.h"
#include "common/vec.h"

/* Appends each value as text; a string loses its quotes. Errors give the cause alone. */
bool python_list_read(Arena *arena, const char *text, Strings *values, Error *err);

#endif
