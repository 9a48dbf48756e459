/* Compiles a source, and gathers what a suite for it must know. */
#ifndef WORKFLOWS_INIT_EXAMINE_H
#define WORKFLOWS_INIT_EXAMINE_H

#include "common/base/error.h"
#include "common/base/vec.h"
#include "common/data/dim3.h"
#include "workflows/init/declarations.h"

typedef struct {
    const char *name, *value; /* as a suite writes it, so perhaps a list */
} Macro;

typedef struct {
    const char *name, *entry;
    bool entry_is_guess; /* it has template arguments that the source does not give */
    Declarations parameters;
    Declarations variables;    /* that it uses, and that have no initialiser */
    unsigned dimensions;       /* of the thread and block indices that it reads */
    unsigned block_dimensions; /* of the thread indices alone */
    unsigned texture_dimensions;
    bool reads_block_index[3], has_dynamic_shared, is_cooperative;
    Dim3 required_block, max_block, launched_block; /* all 0 for none */
} ExaminedKernel;

typedef struct {
    const char *code;  /* of the source and its own headers, from source_code_only */
    VEC(Macro) macros; /* that it needs but does not define, with guessed values */
    VEC(ExaminedKernel) kernels;
    Strings left_out; /* the templates that no guess would instantiate */
} Examined;

/* The value that was guessed for it, or NULL. */
const char *examined_macro(const Examined *examined, const char *name);

/* `flags` are words, as for nvcc. */
bool examine_source(Arena *arena, const char *toolchain, const char *path, Strings flags, const char *scratch,
                    Examined *examined, Error *err);

#endif
