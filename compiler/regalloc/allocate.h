/* The register allocator. In SSA form the registers needed are the most that are live at once, so it need not colour:
 * it measures that pressure and chooses which webs to spill. ptxas makes the final assignment; these figures steer the
 * passes, and stand in for ptxas where there is none. */
#ifndef COMPILER_REGALLOC_ALLOCATE_H
#define COMPILER_REGALLOC_ALLOCATE_H

#include "compiler/regalloc/webs.h"

typedef struct {
    unsigned begin, end; /* positions: live after each instruction in [begin, end) */
} Interval;

typedef VEC(Interval) Intervals;

typedef struct {
    Liveness liveness;
    unsigned *size;       /* by value id: in 32-bit registers; 0 for predicates and what stays in the constant bank */
    Intervals *intervals; /* by value id */
    unsigned *live;       /* by position */
    unsigned peak;
    const IrInstr *peak_at;
} Pressure;

typedef struct {
    Web **webs;           /* by value id */
    VEC(Web *) spilled;   /* the coldest first */
    unsigned words;       /* their size */
    unsigned store_words; /* counted in the code, as ptxas does */
    unsigned load_words;
    double traffic; /* words moved in one run of the kernel */
} Spills;

Pressure pressure_find(Arena *arena, const IrFunction *fn);
bool pressure_is_live(const Pressure *pressure, const IrValue *value, const IrInstr *after);

/* Chooses webs of at most `most_words` in all, to bring the pressure down to `limit`. */
Spills spills_choose(Arena *arena, const Pressure *pressure, unsigned limit, unsigned most_words);

/* The registers that ptxas keeps for itself beyond the pressure. */
enum { RESERVED_REGISTERS = 6 };

/* The most that the user's flags, launch bounds and directives allow; `flag` is --maxrregcount, or 0. */
unsigned regalloc_limit(const PtxFunction *source, const ArchLimits *arch, unsigned flag);

/* The static memory of one space that the kernel and its callees use. */
unsigned regalloc_static_bytes(const IrFunction *fn, PtxSpace space);

/* What ptxas will probably report. */
Resources regalloc_estimate(const IrFunction *fn, unsigned limit);

#endif
