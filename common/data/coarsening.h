/* The factors of the pass `coarsen`, and their spelling: "x4m2" is 4 along x, and 2 blocks side by side. */
#ifndef COMMON_DATA_COARSENING_H
#define COMMON_DATA_COARSENING_H

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* What a factor counts. Each family of three stands in x, y, z order. */
typedef enum {
    FACTOR_ANY, /* threads, along whatever the pass chooses; it stands alone */
    FACTOR_X,   /* neighbouring threads */
    FACTOR_Y,
    FACTOR_Z,
    FACTOR_WARPS,    /* threads at equal distances through the block */
    FACTOR_BLOCKS_X, /* the same thread of neighbouring blocks */
    FACTOR_BLOCKS_Y,
    FACTOR_BLOCKS_Z,
    FACTOR_MERGED, /* blocks side by side in one, which gives no thread more to do */
    FACTOR_SPLIT,  /* the opposite: blocks that one is cut into */
    FACTOR_COUNT,
} Factor;

enum { MAX_FACTOR = 32, MAX_COPIES = 64, FACTOR_BITS = 3, COARSENING_CODES = 1 << FACTOR_BITS * FACTOR_COUNT };

/* Each factor is a power of two, and 1 where it is not used. */
typedef struct {
    unsigned by[FACTOR_COUNT];
} Coarsening;

bool coarsening_parse(const char *word, Coarsening *coarsening);
const char *coarsening_name(Arena *arena, Coarsening coarsening);

/* A number below COARSENING_CODES. */
uint32_t coarsening_encode(Coarsening coarsening);
Coarsening coarsening_decode(uint32_t code);

/* How many threads' work one thread does. */
uint64_t coarsening_copies(Coarsening coarsening);

#endif
