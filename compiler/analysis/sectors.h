/* How one warp's accesses lie in global memory. The warp is followed through the first trip of each loop, with zero for
 * all that is loaded, so these are hints and no proof. The function must have its block and grid assumed. */
#ifndef COMPILER_ANALYSIS_SECTORS_H
#define COMPILER_ANALYSIS_SECTORS_H

#include "compiler/ir/cfg.h"

typedef struct {
    double traffic;  /* sectors of 32 bytes, with more weight for stores and in loops */
    unsigned stride; /* the shortest distance in bytes between two neighbouring lanes' accesses; 0 if there is none */
    /* By axis of the grid: how far the warp's accesses lie from those of the next block, as a sum of logarithms. */
    double block_distance[3];
} Sectors;

Sectors sectors_find(const IrFunction *fn);

#endif
