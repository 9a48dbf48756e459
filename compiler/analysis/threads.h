/* Works out an address for every thread of a block. A block has at most 1,024 threads, so this is both simpler and
 * stronger than reasoning about affine forms: t ^ 1 and t / 32 need no rules of their own. */
#ifndef COMPILER_ANALYSIS_THREADS_H
#define COMPILER_ANALYSIS_THREADS_H

#include "compiler/ir/cfg.h"

typedef struct {
    Arena *arena;
    Dim3 block;
    unsigned count;
    bool first_trip;          /* take a loop's phis for their first values: a hint, and no proof */
    bool shuns_addresses;     /* an object's address is unknown, and gets no stand-in */
    const uint64_t **known;   /* by value id */
    const IrValue *last_leaf; /* a constant or symbol, which has no id */
    const uint64_t *last_values;
    unsigned depth;
} Threads;

Threads threads_new(Arena *arena, const IrFunction *fn, Dim3 block);

/* By thread; NULL if the value depends on anything but the thread's index. */
const uint64_t *threads_values(Threads *threads, const IrValue *value);

/* For a load or store of exactly one object, each thread's offset into it; NULL if that depends on anything but the
 * thread's index. */
int64_t *threads_offsets(Threads *threads, const IrInstr *access);

/* By thread: no test of its own index keeps it from the block. */
const bool *threads_find_runners(Threads *threads, Arena *arena, const IrBlock *block);

#endif
