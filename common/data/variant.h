/* One variant of a case with every expression evaluated: all that an agent needs to build, launch and check it. */
#ifndef COMMON_DATA_VARIANT_H
#define COMMON_DATA_VARIANT_H

#include "common/data/launch.h"
#include "common/data/passes.h"

enum { MAX_SOURCE_BYTES = 64 << 20, MAX_PATH_CLIMB = 64 };

/* The entry that stands for every kernel of its source; see coordinator/scouts.h. */
#define EVERY_KERNEL "*"
enum { MAX_SOURCE_KERNELS = 16384 };

enum { MAX_SAMPLES = 2048 };

typedef enum { FRONT_END_AUTO, FRONT_END_NVRTC, FRONT_END_NVCC, FRONT_END_CLANG, FRONT_END_COUNT } FrontEnd;
extern const char *const front_end_names[FRONT_END_COUNT + 1];

typedef enum { BACKEND_VENDOR, BACKEND_EMBEDDED, BACKEND_COUNT } Backend;
extern const char *const backend_names[BACKEND_COUNT + 1];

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

/* A failure that the suite knows of. */
typedef struct {
    Strings archs; /* none for all */
    const char *reason;
} Xfail;

typedef struct {
    const char *id;
    const char *suite_file; /* with the lines, for messages */
    unsigned entry_line, args_line;
    SourceFiles files; /* the source first, then the headers that it may read */
    const char *entry; /* of the first launch that is timed */
    Strings flags;     /* one word each, as for nvcc; the params are among them as -D */
    Launch launch;
    Launch full; /* at the `gpu` sizes, for the simulator's time model; else without a grid */
    VEC(Limit) limits;
    Strings archs; /* elsewhere it is skipped; none for all */
    VEC(Xfail) xfails;
    FrontEnd front_end;
    Backend backend;
    PassModes passes;
    bool prebuilt; /* the source is PTX, and the second file the cubin to launch in place of ptxas's */
    bool alone;    /* it is never launched, so the other kernels of its source are left out */
    bool cold_l2;
    unsigned samples; /* launches to time; 0 leaves it to the timer */
} Variant;

extern const Record variant_record, passes_record;

/* The modes in a result's `passes`, and the defaults for the others. */
PassModes passes_named_by(const json_t *passes);

/* Decodes, and checks what an agent relies on: paths stay in their tree and buffers within the limit. */
bool variant_decode(Arena *arena, const json_t *json, Variant *variant, Error *err);

static inline bool source_is_triton(const char *path)
{
    return text_ends_with(path, ".py");
}

static inline bool variant_launches(const Variant *variant)
{
    return dim3_count(variant->launch.grid) != 0;
}

/* The steps of the variant's `launch` or `full`. There is at least one. */
size_t variant_step_count(const Launch *launch);
Step variant_step(Arena *arena, const Variant *variant, const Launch *launch, size_t index);

/* The kernels that its steps name, each once; the first is `entry`. */
Strings variant_entries(Arena *arena, const Variant *variant);

/* Whether the list, which may be empty to mean all, has `arch`. sm_90 there stands for sm_90a too. */
bool archs_include(Strings archs, const char *arch);

#endif
