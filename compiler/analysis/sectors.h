/* How one warp's accesses lie in global memory. The warp is followed through the first trip of each loop, with a usual
 * length for an unknown argument and zero for all else that is loaded, so these are hints and no proof. The function
 * must have its block and grid assumed. */
#ifndef COMPILER_ANALYSIS_SECTORS_H
#define COMPILER_ANALYSIS_SECTORS_H

#include "compiler/ir/cfg.h"

/* A multiprocessor's first cache and its shared memory together, from sm_90 on. */
enum { FIRST_CACHE_BYTES = 256 << 10 };

typedef struct {
    double traffic;  /* sectors of 32 bytes, with more weight for stores and in loops */
    unsigned stride; /* the shortest distance in bytes between two neighbouring lanes' accesses; 0 if there is none */
    /* Where each lane works its way through a line of the cache that is its own: the bytes that it needs kept there. */
    unsigned cached_bytes;
    /* By axis of the grid: how far the warp's accesses lie from those of the next block, as a sum of logarithms. */
    double block_distance[3];
} Sectors;

Sectors sectors_find(const IrFunction *fn);

#endif
