/* The state of a running launch: its blocks, their warps, and the groups of lanes within a warp.
 *
 * Each lane has its own place in the program. Lanes at the same op of the same frame form a group and run together.
 * A cluster of blocks belongs to one host thread from start to end, so only global memory is shared between host
 * threads. */
#ifndef AGENT_SIM_MACHINE_H
#define AGENT_SIM_MACHINE_H

#include "agent/sim/module.h"
#include "common/data/cluster.h"

#include <setjmp.h>
#include <stdatomic.h>

typedef struct SimBlock SimBlock;
typedef struct SimCluster SimCluster;
typedef struct Delivery Delivery;
typedef struct Events Events;
typedef struct Frame Frame;
typedef struct Races Races;
typedef struct Shadow Shadow;
typedef struct Footprints Footprints;
typedef struct Access Access;
typedef struct Watcher Watcher;

enum { MAX_WARPS = 32, BARRIERS = 16, GROUP_WARPS = 4 /* in a warpgroup */ };

/* Where an undefined value came from; see check/taint.h. Zero for none. */
typedef uint64_t SimOrigin;

/* Which bits of a row are undefined, and why. */
typedef struct {
    Row bits;
    SimOrigin origins[LANES];
    bool any; /* if false, the rest is stale */
} Taint;

/* Shared memory, or the stacks of a warp's lanes with their words interleaved. */
typedef struct {
    uint8_t *bytes;
    uint8_t *undefined; /* bit for bit; NULL when nothing checks it */
    SimOrigin *origins; /* for each word; NULL until an undefined value is stored */
    size_t size;
} Storage;

/* One call of a function by some lanes of a warp. */
struct Frame {
    const Routine *routine;
    Row *rows;
    Taint *taints; /* one for each row; NULL until one is needed */
    Frame *caller; /* or the next spare frame */
    const Op *call;
    uint32_t stack_base, depth;
    Mask lanes; /* those that have not left it */
};

typedef struct {
    const Op *pc;
    Frame *frame;
    Mask lanes;
} Group;

/* Where lanes leave their operands for a warp-wide operation, and find its results. */
typedef struct {
    Row ops, kinds; /* the index of each lane's op, and a number that the ops which can meet have in common */
    Row members, operands[3], results[2];
    Taint operand_taint, choice_taint, result_taint;
    Mask arrived;
} Exchange;

struct Warp {
    Row enabled; /* `active` as a predicate */
    char *banks[BANK_COUNT];
    Mask active; /* the running group, which is not among `groups` */
    const Op *pc;
    Frame *frame;
    SimBlock *block;
    bool tainted; /* some register has held an undefined value */
    bool polled;  /* since the last backward jump, it read something that another thread may change */
    bool pausing; /* it should let other warps run */
    unsigned index;
    Mask live, waiting, yielded;
    unsigned loops, polls; /* backward jumps; those after a poll, since it last yielded */
    Mask stalled;          /* in this turn they tried an mbarrier in vain; the next two are of the last such try */
    uint32_t stalled_on;   /* its address */
    const Op *stalled_at;
    Mask at_cluster_barrier, awaiting_cluster; /* they have arrived for its current phase; they wait for its end */
    uint32_t product_groups;                   /* committed so far */
    Row bulk_groups;                           /* likewise */
    unsigned group_count;
    Group groups[LANES];
    Storage stack;
    Exchange exchange;
} __attribute__((aligned(64)));

typedef struct {
    Mask lanes[MAX_WARPS]; /* the threads that have reached it */
    uint32_t passing;      /* bit w: those of warp w only announce their arrival */
    uint32_t gathered;     /* bit w: all of warp w is there, and counted */
    unsigned arrived, expected;
    unsigned voters, votes;
    const Op *first_op; /* NULL while nobody waits */
    unsigned first_thread;
    uint32_t phases; /* completed so far */
} Barrier;

typedef struct {
    Sim *sim;
    const Program *program;
    Dim3 grid, block, cluster;
    bool has_explicit_cluster;
    unsigned threads, warps;
    uint32_t dynamic_shared_bytes;
    uint64_t resident_limit; /* in clusters, which the counters below count too */
    bool cooperative;
    bool checked;  /* by more than bounds and alignment */
    bool observed; /* it has a watcher, or lazy buffers */
    double deadline;
    Row thread_ids[MAX_WARPS][3];
    Shadow *shadow;         /* NULL unless it is checked */
    Watcher *watcher;       /* or NULL */
    Trail *trail, *earlier; /* its own, and that of the launch before, or NULL; see check/overlap.h */
    unsigned host_threads;
    atomic_bool abandoned;        /* it must start again; see check/shadow.h */
    atomic_bool needs_one_thread; /* when it does */
    atomic_bool blocks_raced;     /* so its report depends on which host thread was faster */
    atomic_flag wide_atomic_lock;
    atomic_uint_fast64_t next_block, resident;
    atomic_uint_fast64_t failed_block; /* the lowest so far */
} SimRun;

/* What an mbarrier's own bytes have no room for. */
typedef struct {
    uint32_t phases;     /* completed so far */
    const Op *announcer; /* the last to tell it of bytes to come */
    const Op *init;      /* this and the rest only where races are checked */
    unsigned init_thread, init_phase /* of the cluster's barrier */;
    int32_t init_time;
} MbarrierNote;

/* Blocks that run together. Without clusters, each block is one. */
struct SimCluster {
    uint64_t number;
    SimBlock *blocks[MAX_CLUSTER_BLOCKS]; /* by rank */
    unsigned size;
    unsigned phase;    /* of its barrier */
    bool has_arrivals; /* in this phase */
    bool has_waited;   /* for the launch before */
    unsigned stuck_rounds;
    Events *events; /* NULL when nothing checks races */
};

struct SimBlock {
    SimRun *launch;
    SimCluster *cluster;
    uint8_t rank;
    uint64_t number;
    uint32_t id[3];
    Warp *warps;
    uint32_t live_warps; /* bit w */
    Storage shared;
    Barrier barriers[BARRIERS];
    uint32_t used_barriers;
    uint32_t committing_warps;                 /* bit w: it waits for the rest of its warpgroup */
    MbarrierNote *mbarriers;                   /* one for each 8 bytes of shared memory; NULL until it is needed */
    Delivery *deliveries, **end_of_deliveries; /* the oldest first */
    void *pieces;                              /* scratch for a bulk copy */
    Races *races;                              /* NULL when nothing checks them */
    Footprints *footprints;                    /* likewise */
    bool has_released_next;                    /* the launch that follows may start */
    bool gives_way;                            /* after this round, the other resident blocks should run */
    bool signalled;                            /* this round, it changed something that other threads may be polling */
    uint64_t thread_instructions;
    uint64_t clock;       /* warp instructions so far */
    Frame **spare_frames; /* by function id */
    VEC(Frame *) frames;
    size_t frame_bytes;
    Text printed;
    Text strings[3];         /* scratch for printf */
    VEC(SimReport) deferred; /* see sim_defer */
    SimReport suspicion;     /* see sim_suspect */
    unsigned rounds_in_doubt;
    SimReport *report; /* for sim_stop, as is `escape` */
    jmp_buf *escape;
};

/* In a cluster, the top bits of a shared address are 0 for the block's own memory, and else 1 + a block's rank. */
enum { RANK_SHIFT = 27, MAX_ARRAYS_IN_CLUSTER = (1 << (RANK_SHIFT - SHARED_SHIFT)) - 2 };

INLINE unsigned shared_address_rank(const SimBlock *block, uint32_t address)
{
    return block->cluster->size > 1 && address >> RANK_SHIFT ? (address >> RANK_SHIFT) - 1 : block->rank;
}

/* The same place in another block. It leads nowhere if the cluster has no such block. */
INLINE uint32_t shared_address_in(const SimBlock *block, uint32_t address, unsigned rank)
{
    address &= block->cluster->size > 1 ? (uint32_t)low_bits(RANK_SHIFT) : UINT32_MAX;
    return rank == block->rank ? address : address | (MIN(rank, MAX_CLUSTER_BLOCKS) + 1) << RANK_SHIFT;
}

INLINE Row *row_at(const Warp *warp, Ref ref)
{
    return (Row *)(warp->banks[ref_bank(ref)] + (ref & ~(Ref)BANK_BITS));
}

/* Inputs `at` and `at` + 1 of one lane, as one number. */
INLINE uint64_t wide_input(const Warp *warp, const Op *op, unsigned at, unsigned lane)
{
    return row_at(warp, op->in[at])->lane[lane] | (uint64_t)row_at(warp, op->in[at + 1])->lane[lane] << 32;
}

/* Writes one lane of an op's outputs, of which there are at most two. */
INLINE void wide_output(const Warp *warp, const Op *op, unsigned lane, uint64_t value)
{
    for (unsigned word = 0; word < op->out_count; word++, value >>= 32)
        row_at(warp, op->out[word])->lane[lane] = (uint32_t)value;
}

/* Copies the active lanes. */
INLINE void row_commit(const Warp *warp, Row *to, const Row *from)
{
    ACROSS_LANES (l)
        to->lane[l] = blend(warp->enabled.lane[l], from->lane[l], to->lane[l]);
}

INLINE void row_commit_word(const Warp *warp, Row *to, uint32_t word)
{
    ACROSS_LANES (l)
        to->lane[l] = blend(warp->enabled.lane[l], word, to->lane[l]);
}

INLINE void warp_activate(Warp *warp, Mask lanes)
{
    warp->active = lanes;
    row_from_mask(&warp->enabled, lanes);
}

/* The active lanes that an op's guard lets through. */
INLINE Mask warp_guarded_lanes(const Warp *warp, const Op *op)
{
    return (row_to_mask(row_at(warp, op->guard.row)) ^ word_of_bool(op->guard.negated)) & warp->active;
}

INLINE unsigned warp_thread(const Warp *warp, unsigned lane)
{
    return warp->index * LANES + lane;
}

INLINE const Op *warp_op(const Warp *warp, uint32_t index)
{
    return &warp->block->launch->program->ops.items[index];
}

INLINE uint32_t warp_op_index(const Warp *warp, const Op *op)
{
    return (uint32_t)(op - warp_op(warp, 0));
}

/* A handler compiled for each kind of host, from one body. */
typedef struct {
    Handler portable, avx2;
} VectorHandler;

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#else
#define TARGET_AVX2
#endif

/* Follow it with the body, which sees `warp` and `op`. VECTOR_PAIR(name) is then a VectorHandler. */
#define VECTOR_HANDLER(name)                                      \
    INLINE void name##_body(Warp *warp, const Op *op);            \
    static void name##_portable(Warp *warp, const Op *op)         \
    {                                                             \
        name##_body(warp, op);                                    \
    }                                                             \
    TARGET_AVX2 static void name##_avx2(Warp *warp, const Op *op) \
    {                                                             \
        name##_body(warp, op);                                    \
    }                                                             \
    INLINE void name##_body(Warp *warp, const Op *op)
#define VECTOR_PAIR(name)            \
    {                                \
        name##_portable, name##_avx2 \
    }

#endif
