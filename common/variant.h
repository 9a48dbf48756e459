/* One variant of a case with every expression evaluated: all that an agent needs to build, launch and check it. */
#ifndef COMMON_VARIANT_H
#define COMMON_VARIANT_H

#include "common/dim3.h"
#include "common/fill.h"
#include "common/passes.h"
#include "common/record.h"

#define MAX_BUFFER_BYTES (UINT64_C(1) << 37)
enum { MAX_SOURCE_BYTES = 64 << 20, MAX_PATH_CLIMB = 64 };

typedef enum { BACKEND_VENDOR, BACKEND_EMBEDDED, BACKEND_COUNT } Backend;
extern const char *const backend_names[BACKEND_COUNT + 1];

/* Without `given`, bit for bit. */
typedef struct {
    bool given;
    double rtol, atol;
} Tolerance;

/* A kernel argument, or a module variable that the case sets or checks. */
typedef struct {
    const char *name;
    unsigned line; /* in the suite */
    DType type;
    uint64_t count; /* a buffer's elements; 0 for a scalar */
    uint64_t bits;  /* a scalar's value */
    Fill fill;
    const char *file, *expect; /* hashes of .npy files, or NULL */
    bool output;
    Tolerance tolerance;
    bool keeps_initialiser; /* a variable that the case does not set */
    bool frozen;            /* a variable that the host never rewrites */
} Arg;

typedef VEC(Arg) Args;

/* With no grid, the variant is only compiled. */
typedef struct {
    Dim3 grid, block;
    unsigned shared_bytes;
    Args args, globals;
} Launch;

typedef struct {
    const char *path; /* relative to the suite's folder */
    const char *hash;
} SourceFile;

typedef VEC(SourceFile) SourceFiles;

/* A resource figure and the most that it may be. */
typedef struct {
    const char *figure;
    uint64_t most;
} Limit;

typedef struct {
    const char *id;
    const char *suite_file; /* with the lines, for messages */
    unsigned entry_line, args_line;
    SourceFiles files; /* the source first, then the headers that it may read */
    const char *entry;
    Strings flags; /* one word each, as for nvcc; the params are among them as -D */
    Backend backend;
    PassModes passes;
    Launch launch;
    Launch full; /* at the `gpu` sizes, for the simulator's time model; else without a grid */
    VEC(Limit) limits;
    bool cold_l2;
} Variant;

extern const Record variant_record, dim3_record, passes_record;

/* Decodes, and checks what an agent relies on: paths stay in their tree and buffers within the limit. */
bool variant_decode(Arena *arena, const json_t *json, Variant *variant, Error *err);

static inline bool variant_launches(const Variant *variant)
{
    return dim3_count(variant->launch.grid) != 0;
}

static inline uint64_t arg_bytes(const Arg *arg)
{
    return arg->count * dtype_size(arg->type);
}

/* The arguments and then the variables, as one sequence; NULL past its end. */
const Arg *launch_arg(const Launch *launch, size_t index);

/* Whether some output has no `expect`, and so needs a reference or a baseline. */
bool launch_needs_judge(const Launch *launch);

#endif
