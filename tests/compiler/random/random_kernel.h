/* Seeded random kernels that are free of races and of undefined behaviour, and a test of the backend against them. */
#ifndef TESTS_COMPILER_RANDOM_RANDOM_KERNEL_H
#define TESTS_COMPILER_RANDOM_RANDOM_KERNEL_H

#include "compiler/backend.h"

/* The kernel is random(out, in, rows, total, n, k, pointers). Each thread owns ROW_WORDS words of `out` and of `rows`.
 * It reads anywhere in `in`, which has IN_ROW_WORDS for each thread, and adds to the one word of `total`. `pointers`
 * holds the address of a spare buffer like `rows`, and then that of `rows` itself (with FEATURE_POINTERS) or the spare
 * one again. There are three tables of numbers below TABLE_LENGTH: nothing writes `fixed`, only the host writes
 * `loose`, and only the kernel writes `route`. */
enum { ROW_WORDS = 8, IN_ROW_WORDS = 16, TABLE_LENGTH = 8 };

/* Each kernel draws a few of these. A pass gives up on much of what they bring, so a kernel with all would test little.
 */
#define FEATURES(X)                     \
    X(CROWDED, "crowded")               \
    X(LOCALS, "locals")                 \
    X(PRIVATES, "privates")             \
    X(BARRIERS, "barriers")             \
    X(NAMED_BARRIERS, "named-barriers") \
    X(STAGGER, "stagger")               \
    X(GRID_WAITS, "grid-waits")         \
    X(CALLS, "calls")                   \
    X(POINTERS, "pointers")             \
    X(ROUTE, "route")                   \
    X(VIEWS, "views")                   \
    X(FUSION, "fusion")                 \
    X(APPROXIMATIONS, "approximations") \
    X(HABITS, "habits")                 \
    X(LAUNCHES, "launches")             \
    X(STREAMS, "streams")               \
    X(COOPERATIVE, "cooperative")

#define X(id, name) FEATURE_##id,
typedef enum { FEATURES(X) FEATURE_COUNT } Feature;
#undef X

typedef struct {
    const char *ptx;
    unsigned features; /* a bit for each */
    Dim3 grid, block;
    unsigned resident_blocks; /* if they wait for each other: how many surely fit a multiprocessor of sm_90 */
    uint32_t n, k;
    bool contract;
    PassModes passes; /* to test it with */
} RandomKernel;

static inline bool random_kernel_has(const RandomKernel *kernel, Feature feature)
{
    return kernel->features >> feature & 1;
}

RandomKernel random_kernel(Arena *arena, unsigned seed);

/* With that many statements, of about seven instructions each. */
RandomKernel random_kernel_sized(Arena *arena, unsigned seed, unsigned statement_count);

/* With all the launch's facts, and no ptxas. */
BackendRequest random_kernel_request(Arena *arena, const RandomKernel *kernel);

typedef struct {
    unsigned kernels, fired[PASS_COUNT];
} Tally;

/* Runs the kernel on the simulator, with all checkers, as it is and optimised. NULL if all is well, else what is not.
 */
const char *random_kernel_compare(Arena *arena, const RandomKernel *kernel, Tally *tally, BackendOutput *output);

#endif
