/* The ways in which a kernel might be launched. */
#ifndef WORKFLOWS_INIT_ATTEMPT_H
#define WORKFLOWS_INIT_ATTEMPT_H

#include "workflows/init/examine.h"

/* There is one size, n, and every buffer has `count` elements. */
typedef struct {
    unsigned gpu, sim;
    const char *count;
} Scale;

typedef struct {
    Dim3 block;
    bool by_macros; /* those of attempt_block_macros that the source needs stand for the block's extents */
    Scale scale;
} Attempt;

/* Kernel Tuner's kernels are written for a block of these. */
extern const char *const attempt_block_macros[3];

/* The likeliest block and the smallest scale are number 0. False beyond the last of either. */
bool attempt_make(const Examined *examined, const ExaminedKernel *kernel, size_t block, size_t scale, Attempt *attempt);

#endif
