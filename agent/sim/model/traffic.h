/* What the sampled blocks ask of shared memory, the caches and DRAM. */
#ifndef AGENT_SIM_MODEL_TRAFFIC_H
#define AGENT_SIM_MODEL_TRAFFIC_H

#include "agent/sim/access.h"
#include "agent/sim/model/code.h"
#include "agent/sim/watcher.h"
#include "common/data/device.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128, SECTORS_PER_LINE = LINE_BYTES / SECTOR_BYTES };

/* One instruction's totals over the sample. */
typedef struct {
    double requests, far_requests; /* by a warp; those that are not for shared memory */
    double wavefronts;             /* passes through the 32 banks */
    double conflicts;              /* those of them that only bank conflicts in shared memory cause */
    double cache_passes;           /* further ones that L1 needs */
    double lines, sectors;         /* that it touches in L1 */
    double least_sectors;          /* that would hold the bytes which it wants */
    double missing_requests;       /* loads that have to wait for L2 */
    double l2_lines, l2_sectors;   /* read, written or updated there */
    double repeats;                /* atomics on an address beyond the first of a request */
    double later_turns;            /* that they take in L2, each as long as an atomic on a line of its own */
    double dram_bytes;             /* set by traffic_settle, like the next */
    double dram_split;             /* the fraction of them that moves half a line at a time */
    double hot_atomics, hot_ns;    /* likewise: those of the whole launch on its busiest line, and their time there */
    double swaps;                  /* updates that a loop of compare-and-swap makes to each block's busiest word */
    double remote_requests;        /* for another block's shared memory */
    double paired, pairable;       /* lines that the block to the left also copied, of those for which it is known */
    unsigned atomic_lines;         /* the distinct ones of which it takes most turns */
    bool is_swap;
    bool writes, is_atomic;
    PtxSpace space;
    uint32_t region;
} Demand;

typedef struct Traffic Traffic;

typedef struct {
    double l1_bytes, l2_bytes;
    unsigned resident_warps, sharers; /* of one L1; the multiprocessors that share L2 */
} Caches;

Traffic *traffic_new(const Code *code, const Sim *sim, Caches caches);
void traffic_free(Traffic *traffic);

/* `follows_neighbours` says that the clusters next to it in the grid have just run. */
void traffic_begin_cluster(Traffic *traffic, bool follows_neighbours);
void traffic_note(Traffic *traffic, const Warp *warp, const Op *op, const Access *access, bool writes);
void traffic_note_transfer(Traffic *traffic, const Warp *warp, const Op *op, const Transfer *transfer);

/* What it has cost so far, in the time of as many simulated warp instructions. */
uint64_t traffic_effort(const Traffic *traffic);

/* Decides what reaches DRAM in a launch of so many clusters. `stack_bytes` is the local memory of all resident
 * threads. Returns the demands, by instruction. */
const Demand *traffic_settle(Traffic *traffic, const DeviceFile *device, uint64_t clusters, double stack_bytes);

/* If most clusters poll for results of those before them, how many of these they read at once; else 0. */
unsigned traffic_handover_words(const Traffic *traffic);

/* The distinct bytes of global memory that such a launch reads, plus those that it writes. */
double traffic_bytes(const Traffic *traffic, uint64_t clusters);

#endif
