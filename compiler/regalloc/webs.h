/* Coalescing. A web is a set of values, joined by phis, that are never live together and so can share one register
 * or one spill slot. */
#ifndef COMPILER_REGALLOC_WEBS_H
#define COMPILER_REGALLOC_WEBS_H

#include "compiler/analysis/liveness.h"

typedef struct {
    IrValues members;
    unsigned id; /* that of one member */
} Web;

/* Indexed by value id; entry 0 is NULL. */
Web **webs_find(Arena *arena, const Liveness *liveness);

#endif
