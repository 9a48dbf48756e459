/* What a source's text says of its kernels, variables and structs. It reads plain declarations and gives up on others:
 * the compiler has the last word on types and sizes. `code` is from source_code_only. */
#ifndef WORKFLOWS_INIT_DECLARATIONS_H
#define WORKFLOWS_INIT_DECLARATIONS_H

#include "common/base/vec.h"
#include "common/data/dim3.h"

/* const float *__restrict__ name[4] */
typedef struct {
    const char *name; /* NULL if it has none */
    const char *type; /* without qualifiers, and with single spaces */
    unsigned stars;
    bool is_const, is_reference;
    uint64_t length; /* of an array; 0 for none, and UNKNOWN_LENGTH */
    uint64_t bytes;  /* of a variable, as the compiler counts them */
} Declaration;

#define UNKNOWN_LENGTH UINT64_MAX

typedef VEC(Declaration) Declarations;

/* A parameter list, from behind its opening bracket up to `end`. A demangled one is not `named`. */
Declarations declarations_split(Arena *arena, const char *code, const char *list, const char *end, bool named);

typedef struct {
    const char *name, *scope;
    Declarations parameters, template_parameters;
} DeclaredKernel;

typedef VEC(DeclaredKernel) DeclaredKernels;

DeclaredKernels declarations_of_kernels(Arena *arena, const char *code);

typedef struct {
    Declarations members, template_parameters;
    unsigned long align; /* 0 unless it is given */
} DeclaredStruct;

/* The block of the first name<<<grid, block>>> that has a plain one; else all 0. */
Dim3 declarations_launched_block(Arena *arena, const char *code, const char *name);

/* Each gives false if it finds none that it can read. */
bool declarations_of_variable(Arena *arena, const char *code, const char *name, Declaration *variable);
bool declarations_of_alias(Arena *arena, const char *code, const char *name, Declaration *meaning);
bool declarations_of_enum(Arena *arena, const char *code, const char *name, Declaration *underlying);
bool declarations_of_struct(Arena *arena, const char *code, const char *name, DeclaredStruct *found);

#endif
