/* A module's kernels one at a time, so that a file of many is not parsed and assembled whole for each. It works on the
 * text: a kernel that the parser would refuse then costs only its own result. */
#ifndef COMPILER_TOOLCHAIN_SLICE_H
#define COMPILER_TOOLCHAIN_SLICE_H

#include "common/base/vec.h"

/* A definition or a declaration, by offsets in the text. */
typedef struct {
    const char *symbol;
    size_t start, end;
    size_t body; /* of its opening brace; 0 if it has none */
    bool is_kernel;
} SliceSpan;

typedef VEC(SliceSpan) SliceSpans;

/* Its kernels and functions, in order. `code` is from source_code_only. */
SliceSpans slice_functions(Arena *arena, const char *code);

/* The symbols of the kernels that it defines. */
Strings slice_symbols(Arena *arena, const char *ptx);

/* Without the other kernels; or whole, if what would be left refers to one of them. */
const char *slice_kernel(Arena *arena, const char *ptx, const char *symbol);

/* Likewise for the kernels that a suite calls by these names. It is also whole if a name means no one kernel, or if
 * they use a variable that another kernel could write: that bears on what the backend may assume, and on an export. */
const char *slice_entries(Arena *arena, const char *ptx, Strings names);

/* With every function's body empty. */
const char *slice_outline(Arena *arena, const char *ptx);

#endif
