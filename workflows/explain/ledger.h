/* What each source line of a launch does, and for how long it keeps each part of the GPU busy, by the time model. */
#ifndef WORKFLOWS_EXPLAIN_LEDGER_H
#define WORKFLOWS_EXPLAIN_LEDGER_H

#include "workflows/explain/cause.h"

/* The parts work side by side, so a launch takes at least as long as the busiest. PART_WAIT is none: it is the time for
 * which an average warp waits. */
typedef enum {
    PART_ISSUE,
    PART_FP32,
    PART_LOGIC,
    PART_MULTIPLY,
    PART_FP64,
    PART_SPECIAL,
    PART_TENSOR,
    PART_L1,
    PART_L2,
    PART_DRAM,
    PART_HOT_WORD,
    PART_WAIT,
    PART_COUNT,
} Part;

typedef enum {
    ACTIVITY_COMPUTE, /* with the issue of shared and global accesses */
    ACTIVITY_FP64,
    ACTIVITY_SHARED,
    ACTIVITY_GLOBAL_NEAR, /* in L1 */
    ACTIVITY_GLOBAL_FAR,  /* beyond it */
    ACTIVITY_LOCAL,
    ACTIVITY_SPILL,
    ACTIVITY_ATOMIC,
    ACTIVITY_BARRIER,
    ACTIVITY_COUNT,
} Activity;

/* The amounts are instructions, passes through the banks, or sectors and lines. */
typedef struct {
    double us[PART_COUNT];
    double done;
    double tidy;   /* what it would be with no bank conflict and no uncoalesced access */
    double needed; /* and with every lane active too */
} Tally;

typedef struct {
    SourceLine at;
    Tally tallies[ACTIVITY_COUNT];
} Entry;

typedef struct {
    const Specimen *specimen;
    VEC(Entry) entries;          /* one for each line, and one for all that has none */
    double figures[CAUSE_COUNT]; /* of the whole launch */
    double global_atomics, hot_atomics, least_sectors, dram_bytes, flops, requests;
    double time_us, launch_us; /* the second is the part that an empty kernel takes too */
    double starting_us;        /* that the GPU needs to start the blocks, side by side with their work */
    double evenness;           /* the blocks of the average multiprocessor, as a share of the busiest one's */
    const char *limit;         /* of the occupancy */
    SourceLine product;        /* of the wgmma that runs most */
    VEC(double) runs;          /* by line of the PTX */
    const char *device;
    bool is_other_device; /* the model has none of the result's architecture */
} Ledger;

/* Simulates a sample of the launch. The ledger lives in the arena, and borrows the specimen. */
bool ledger_make(Arena *arena, const Specimen *specimen, Ledger *ledger, Error *err);

bool ledger_is_product(const PtxInstr *instr); /* a wgmma.mma_async */
bool ledger_is_double(const PtxInstr *instr);  /* arithmetic on f64, or a conversion of it */

#endif
