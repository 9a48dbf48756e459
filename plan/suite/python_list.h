/* The Python that T1 files write their values in: lists, range(), list(), comprehensions, and + between them.
 * It is parsed, never run. */
#ifndef PLAN_SUITE_PYTHON_LIST_H
#define PLAN_SUITE_PYTHON_LIST_H

#include "common/base/error.h"
#include "common/base/vec.h"

/* Appends each value as text; a string loses its quotes. Errors give the cause alone. */
bool python_list_read(Arena *arena, const char *text, Strings *values, Error *err);

#endif
