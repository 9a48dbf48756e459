/* The files through which kfarm and its preloaded library talk. Both come from one build and run on one machine, so the
 * files are plain structs. They lie in a private folder, which FOLDER_VARIABLE names:
 *
 *   plan           from kfarm: a PlanHead, its PlanWinners, and what their offsets lead to; absent under `capture`
 *   questions      a FIFO that takes a KernelRecord's digest; kfarm then writes DIGEST.answer
 *   DIGEST.kernel  a KernelRecord and the kernel's name
 *   DIGEST.image   a module's code, as the program loaded it
 *   DIGEST.answer  an Answer, and the names of the variables to save, each with its NUL
 *   *.tally        one process's Tallies. It is mapped, so it is whole however the process ends.
 *   DIGEST.launch  a Snapshot, its Params, the arguments' bytes, its Regions, and their names
 *   DIGEST.npy     a region's bytes */
#ifndef PRELOAD_FORMAT_H
#define PRELOAD_FORMAT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define FOLDER_VARIABLE "KFARM_PRELOAD_FOLDER"
#define VERIFY_VARIABLE "KFARM_PRELOAD_VERIFY" /* how many launches of each winner to compare */
#define PLAN_MAGIC "kfarm plan 2\n"

enum { MAX_ARGUMENT_BYTES = 32768, WATCHED_ARGUMENT_BYTES = 256, GPU_NAME_BYTES = 96, NPY_HEAD_BYTES = 128 };
enum { MAX_SNAPSHOT_MB = 1024, MAX_PROCESS_MB = 8192, MAX_REGIONS = 1000, PLAN_BUFFER_ALIGN = 256 };
enum { PADDING_BYTES = 16 }; /* which an allocation may get under `capture`, if its size is a multiple of 256 */

/* Why a launch ran as it came, or why none of its shape was saved. */
/* clang-format off */
#define REASONS(X) \
    X(NONE, "") \
    X(UNKNOWN_CODE, "its module was loaded in a way that kfarm does not follow, or the driver is older than CUDA 12.5") \
    X(ATTRIBUTES, "the launch has an attribute that kfarm does not follow, such as a preferred cluster, or one set by cuFuncSetAttribute") \
    X(ARGUMENTS, "its arguments could not be read") \
    X(UNKNOWN_GRAPH, "kfarm did not see what the graph holds") \
    X(CHANGED_GRAPH, "its graph was updated in a way that kfarm does not follow") \
    X(COMPLEX_GRAPH, "its graph has nodes other than kernels, copies and memsets, or a kernel that was skipped") \
    X(REFUSED, "kfarm refused it") \
    X(MANY_SHAPES, "the kernel has too many other shapes") \
    X(TOO_LARGE, "the memory that it can reach is over the limit of 1 GiB or 1,000 allocations; have the program allocate its arrays one by one (PYTORCH_NO_CUDA_MEMORY_CACHING=1, XLA_PYTHON_CLIENT_ALLOCATOR=platform)") \
    X(FULL, "the process had saved 8 GiB already; choose kernels with --kernel") \
    X(BUSY, "its stream did not come to rest; if a kernel waits for the host, name it under --skip") \
    X(NOT_SAVED, "its memory could not be read or written to disk") \
    X(NOT_PLANNED, "the plan has no winner for it") \
    X(OTHER_BUILD, "the plan is for another build of it") \
    X(OTHER_GPU, "the plan is for another GPU") \
    X(COOPERATIVE_NODE, "it is a cooperative launch in a graph") \
    X(CLUSTER, "the launch differs in its cluster, or in being cooperative, from the one that was tuned") \
    X(BLOCK, "the block is not the one that was tuned") \
    X(SHARED_BYTES, "the dynamic shared memory is not what was tuned") \
    X(GRID, "the grid is not the one that was tuned") \
    X(SCALAR, "an argument has another value than was tuned") \
    X(ALIGNMENT, "a buffer is not aligned to 256 bytes") \
    X(OVERLAP, "its buffers are not known to be distinct: each must start an allocation of its own, as large as was tuned") \
    X(NOT_LOADED, "the driver did not take the winner") \
    X(NOT_COMPARED, "--verify could not compare it: it is in a graph, a pointer may lie before its array, or its memory could not be copied") \
    X(DIFFERED, "--verify found that the winner's outputs differ")
/* clang-format on */

#define X(id, text) REASON_##id,
typedef enum { REASONS(X) REASON_COUNT } Reason;
#undef X

/* It tells apart what is not made to collide. All zeros stand for nothing. */
typedef struct {
    uint64_t low, high;
} Digest;

typedef struct {
    char text[33];
} DigestName;

typedef struct {
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t cooperative, cluster[3]; /* zeros for no cluster */
} Shape;

typedef struct {
    Digest image;
    uint32_t sm; /* 90 */
} KernelRecord;

typedef struct {
    uint32_t is_wanted, is_skipped, param_count;
} Answer;

/* A kernel's launches of one shape. Under a plan, and for a kernel of many shapes, the shape is all zeros. */
typedef struct {
    Digest kernel, snapshot;
    Shape shape;
    uint64_t launches[REASON_COUNT];    /* under a plan, REASON_NONE counts those replaced; else it counts all */
    uint64_t first_ns, timed, timed_ns; /* the first launch is not among those */
    uint64_t least_ns;                  /* of those */
    uint64_t verified;
    uint64_t strays;  /* a bit for each watched word of the arguments that did not always start an allocation */
    uint64_t unsaved; /* a Reason */
    uint64_t changed[WATCHED_ARGUMENT_BYTES / 8]; /* the bits of the arguments that were not the same in all launches */
} Tally;

typedef struct {
    uint32_t offset, bytes;
} Param;

/* An allocation, or a module's variable. */
typedef struct {
    uint64_t address, bytes;
    Digest before, after;
    uint32_t is_variable, has_pointers;
} Region;

typedef struct {
    uint32_t param_count, argument_bytes, region_count;
} Snapshot;

typedef enum { GUARD_VALUE, GUARD_ALIGNED, GUARD_DISTINCT } GuardKind;

/* On `bytes` bytes at `offset` in an argument. A distinct buffer starts an allocation of at least `value` bytes, and
 * no other with such a guard starts the same. */
typedef struct {
    uint32_t kind, argument, offset, bytes;
    uint64_t value; /* its low bytes */
} Guard;

/* The first of a kernel's winners whose guards hold is launched. */
typedef struct {
    Digest image;
    char gpu[GPU_NAME_BYTES]; /* empty for any of its architecture */
    Shape source, made;       /* the launch that it stands for, and the one that it gets */
    uint32_t sm, takes_any_grid, param_count, guard_count, variable_count, unused;
    /* Offsets in the file, each a multiple of 8. For each variable, the code has a constant of that name, to be given
     * the address of the program's own. */
    uint64_t name, code, guards, variables;
} PlanWinner;

typedef struct {
    char magic[16], version[32];
    Digest rest; /* of all that follows it */
    uint64_t winner_count;
} PlanHead;

static inline uint64_t digest_mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

/* Goes on from `digest`. Each step is a bijection of the state, so two inputs that differ in one place never collide.
 */
static inline Digest digest_add(Digest digest, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof digest) {
        Digest next = {0};
        if (size - at >= sizeof next)
            memcpy(&next, (const char *)bytes + at, sizeof next);
        else
            memcpy(&next, (const char *)bytes + at, size - at);
        digest.low = digest_mix(digest.low ^ next.low) + digest.high;
        digest.high = digest_mix(digest.high ^ next.high) + digest.low + 1;
    }
    digest.low = digest_mix(digest.low ^ size) + digest.high;
    digest.high = digest_mix(digest.high + 1) + digest.low;
    return digest;
}

static inline Digest digest_of(const void *bytes, size_t size)
{
    return digest_add((Digest){0}, bytes, size);
}

static inline bool digest_equal(Digest a, Digest b)
{
    return a.low == b.low && a.high == b.high;
}

static inline bool digest_is_set(Digest digest)
{
    return digest.low || digest.high;
}

static inline DigestName digest_name(Digest digest)
{
    DigestName name;

    snprintf(name.text, sizeof name.text, "%016llx%016llx", (unsigned long long)digest.high,
             (unsigned long long)digest.low);
    return name;
}

/* Of a container of nvcc's, with its head. */
static inline size_t container_size(const char *container)
{
    enum { SIZE_AT = 8, HEAD_BYTES = 16 };
    uint64_t size;

    memcpy(&size, container + SIZE_AT, sizeof size);
    return HEAD_BYTES + size;
}

/* The allocation that holds the address, or else one that ends there; or NULL. */
static inline const Region *region_holding(const Region *regions, size_t count, uint64_t address)
{
    const Region *ending = NULL;

    for (const Region *region = regions; region < regions + count; region++) {
        if (!region->is_variable && address - region->address < region->bytes)
            return region;
        if (!region->is_variable && address - region->address == region->bytes)
            ending = region;
    }
    return ending;
}

#endif
