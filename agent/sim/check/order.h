/* Happens-before among the threads of a block.
 *
 * The block has one logical time, which each synchronisation advances. What a thread did at time t precedes what
 * another does now if t is below a bound that the second holds for the first. Bounds come in three kinds, so that the
 * common barriers cost nothing per thread: one for the block, one for each warp, and a vector clock for each thread. */
#ifndef AGENT_SIM_CHECK_ORDER_H
#define AGENT_SIM_CHECK_ORDER_H

#include "agent/sim/check/relay.h"

enum { SYNC_OBJECTS = 64 };

typedef struct {
    Time fenced;       /* its last fence */
    Time learned;      /* when its vector clock last changed */
    Time learned_afar; /* the same, for entries of other warps */
    uint64_t seen;     /* bit i: it read object i since its last fence */
} ThreadOrder;

typedef struct {
    Time now, floor, warp_floors[MAX_WARPS];
    unsigned threads; /* in whole warps */
    ThreadOrder *thread;
    Time *clocks;                   /* for each thread, each object and one spare; NULL until needed */
    Time *proxy_clock, proxy_floor; /* the bounds of what some proxy fence has come after */
    uint64_t keys[SYNC_OBJECTS];
    unsigned objects;
    Row met[MAX_WARPS]; /* the Time of each lane's last shuffle or vote */
    uint32_t block;
    Time started;
    Relay *relay; /* what it knows of other blocks */
} SimOrder;

void order_init(SimOrder *order, unsigned warps);
void order_release(SimOrder *order);

/* Forgets the block that ran before. */
void order_restart(SimOrder *order, uint32_t block);

/* Those of a warp's lanes whose doings at `time` do not precede what `thread` does now. */
Mask order_concurrent(const SimOrder *order, Time time, unsigned warp, Mask lanes, unsigned thread);

void order_whole_block(SimOrder *order);

/* The given warps' lanes arrive at a named barrier, and with `waits` also leave it. */
void order_barrier(SimOrder *order, unsigned name, const Mask *lanes, uint32_t warps, bool waits);

/* `whole` says that the lanes are all the warp's live ones. */
void order_warp(SimOrder *order, unsigned warp, Mask lanes, bool whole);

/* The lanes exchange values. That orders no store, but what they had loaded has arrived. */
void order_exchange(SimOrder *order, unsigned warp, Mask lanes);

void order_fence(SimOrder *order, unsigned warp, Mask lanes, const MemoryUse *fence);

/* A proxy fence lets asynchronous work read the stores that precede it, whichever thread made them. */
void order_fence_proxy(SimOrder *order, unsigned warp, Mask lanes);

/* Whether such a fence has come after what one of the lanes did at `time`. */
bool order_is_proxy_fenced(const SimOrder *order, Time time, unsigned warp, Mask lanes);

/* What precedes the lanes' next step, as facts for other blocks. The caller drops them. */
Knowledge *order_facts(SimOrder *order, unsigned warp, Mask lanes);

/* A flag, lock or mbarrier is known by a key. A write to it passes on what preceded the writer's last fence, or with
 * `releases` all that the writer did. A read learns that at the reader's next fence, or with `acquires` at once.
 * `for_block` says that only this block can use the flag. */
void order_publish(SimOrder *order, unsigned thread, uint64_t key, bool releases, bool for_block);
void order_observe(SimOrder *order, unsigned thread, uint64_t key, bool acquires);

/* An atomic with an operand of 0 is the usual way to read a flag. */
INLINE bool order_has_operand(const Warp *warp, const Op *op, unsigned lane)
{
    return row_at(warp, op->in[2])->lane[lane];
}

/* Whether a lane's atomic takes a number from a counter. That acquires, as in the last-block reduction of CUDA's own
 * manual, which has a fence only before it. */
INLINE bool order_takes_ticket(const Warp *warp, const Op *op, unsigned lane)
{
    return op->memory.write_kind == WRITE_COUNT && op->result_is_used && order_has_operand(warp, op, lane);
}

INLINE bool order_is_fenced(const SimOrder *order, unsigned thread)
{
    return order->thread[thread].fenced > order->floor;
}

#endif
