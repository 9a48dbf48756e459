/* What is known of a compiled variant. It travels as a message's head, with the code as the body:
 * the PTX, a NUL, and the cubin if there is a ptxas. */
#ifndef AGENT_BUILD_H
#define AGENT_BUILD_H

#include "common/data/facts.h"
#include "common/data/occupancy.h"
#include "common/data/variant.h"

typedef struct {
    unsigned bytes;
    bool is_float, is_integer, is_struct; /* none of them if the PTX gives only its bits */
    bool may_be_read;                     /* as a pointer */
} Parameter;

typedef struct {
    const char *symbol;
    const char *name; /* as the case's `globals` spells it, or NULL if it is not listed there */
    uint64_t bytes;
} ModuleVariable;

typedef struct {
    const char *entry, *symbol;
    Resources resources;
    uint64_t code_bytes;
    VEC(Parameter) parameters;
    Dim3 max_block, required_block; /* from the kernel's launch bounds; zero if it has none */
    Dim3 required_cluster;          /* from __cluster_dims__; likewise */
    Relaunch relaunch;
} BuiltKernel;

typedef struct {
    const char *symbol;       /* the first kernel's */
    VEC(BuiltKernel) kernels; /* beside variant_entries */
    bool estimated;           /* the resources are the allocator's, for want of a ptxas */
    uint64_t ptx_bytes;
    const char *code_hash, *ptx_hash, *cubin_hash;
    VEC(ModuleVariable) variables;
    Strings blank_variables; /* those that are read, but have no initialiser and are written by no kernel */
    bool has_tex1d, has_tex1d_fetch;
    unsigned max_registers;
    bool contract;
    Strings remarks;
    Strings cautions; /* for the result's `warning` */
    Strings losses;   /* of performance, as ptxas notes them */
} Build;

extern const Record build_record, resources_record;

/* Decides an open `access`, unless the kernels read 1-D textures in both ways and this one suits both. */
Texture build_settle_texture(const Build *build, Texture texture);

/* The launch to make of the kernel for one that the suite describes. */
KernelCall build_call(const BuiltKernel *kernel, KernelCall call);

bool build_has_entries(const Build *build, Strings entries);

/* Each gives NULL if the module lacks it. */
const BuiltKernel *build_kernel(const Build *build, const char *entry);
const ModuleVariable *build_variable(const Build *build, const char *name);

#endif
