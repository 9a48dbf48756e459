/* What is known of a compiled variant. It travels as a message's head, with the code as the body:
 * the PTX, a NUL, and the cubin if there is a ptxas. */
#ifndef AGENT_BUILD_H
#define AGENT_BUILD_H

#include "common/occupancy.h"
#include "common/variant.h"

typedef struct {
    unsigned bytes;
    bool may_be_read; /* as a pointer */
} Parameter;

typedef struct {
    const char *symbol;
    const char *name; /* as the case's `globals` spells it, or NULL if it is not listed there */
    uint64_t bytes;
} ModuleVariable;

typedef struct {
    const char *symbol;
    Resources resources;
    bool estimated; /* the resources are the allocator's, for want of a ptxas */
    uint64_t code_bytes, ptx_bytes;
    const char *code_hash, *ptx_hash, *cubin_hash;
    VEC(Parameter) parameters;
    VEC(ModuleVariable) variables;
    Dim3 max_block, required_block; /* from the kernel's launch bounds; zero if it has none */
    unsigned max_registers;
    bool contract;
    Strings remarks;
} Build;

extern const Record build_record;

/* NULL if the module lacks it. */
const ModuleVariable *build_variable(const Build *build, const char *name);

#endif
