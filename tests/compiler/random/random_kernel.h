/* Seeded random kernels that are free of races and of undefined behaviour, and a test of the backend against them. */
#ifndef TESTS_COMPILER_RANDOM_RANDOM_KERNEL_H
#define TESTS_COMPILER_RANDOM_RANDOM_KERNEL_H

#include "compiler/backend.h"

/* The kernel is random(out, in, rows, total, n, k). Each thread owns ROW_WORDS words of `out` and of `rows`. It reads
 * anywhere in `in`, which has IN_ROW_WORDS for each thread, and adds to the one word of `total`. The table `fixed` is
 * const, and the host may rewrite `loose` with other numbers below TABLE_LENGTH. */
enum { ROW_WORDS = 8, IN_ROW_WORDS = 16, TABLE_LENGTH = 8 };

typedef struct {
    const char *ptx;
    Dim3 grid, block;
    uint32_t n, k;
    bool contract;
    PassModes passes; /* to test it with */
} RandomKernel;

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
