/* The front end: CUDA source to PTX, with line information.
 * A failure of kind ERROR_INPUT is the compiler's verdict on the source. ERROR_SYSTEM means that the tool broke. */
#ifndef COMPILER_TOOLCHAIN_FRONT_H
#define COMPILER_TOOLCHAIN_FRONT_H

#include "common/data/variant.h"
#include "compiler/toolchain/toolchain.h"

typedef struct {
    const Toolchain *toolchain;
    const char *source;  /* a path; one that ends in .ptx is only read */
    const char *arch;    /* "sm_90" */
    Strings options;     /* StageFlags.front */
    Strings instances;   /* template kernels to instantiate */
    const char *scratch; /* a folder for temporary files */
    FrontEnd front_end;
    const char *appendix; /* source text to compile behind the file's own, or NULL */
} FrontRequest;

typedef struct {
    const char *ptx;
    Strings instance_symbols; /* their mangled names */
    const char *warnings;
    const char *name; /* of the front end that was taken; set on failure too */
    Strings reads; /* the programs and headers that it used, where they are neither the variant's nor in the toolchain's
                      hashes */
} FrontOutput;

/* The one that is tried first: "nvrtc", "nvcc", "clang" or "ptx"; NULL if the toolchain has none. */
const char *front_name(const Toolchain *toolchain, const char *source, FrontEnd wanted);

/* Those of `entries` that must be instantiated. */
Strings front_instances(Arena *arena, const char *source, Strings entries);

/* The name under which the PTX has `entry`: its mangled one if it is among the instances. */
const char *front_symbol(Strings instances, Strings instance_symbols, const char *entry);

/* NVRTC keeps some options, --restrict among them, for the rest of the process: fork before a compile. */
bool front_compile(Arena *arena, const FrontRequest *request, FrontOutput *output, Error *err);

/* Loads the front end, so that forked compiles need not. */
void front_warm_up(const Toolchain *toolchain, const char *source);

/* front_const.c: whether the source declares this PTX variable `const`, with no `mutable` member. It costs one or two
 * compiles; false when in doubt. */
bool front_is_const(const FrontRequest *request, const char *symbol);

#endif
