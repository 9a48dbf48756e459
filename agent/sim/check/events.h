/* Order beyond the plain accesses of one block: asynchronous work, and the other blocks of a cluster.
 *
 * An event is an access to shared memory that the block's own clock cannot date. It ends when a counter passes its
 * `time`: the phases of an mbarrier, or the groups that a thread or a warpgroup has committed. A thread that waits
 * learns the counter as a fact (see relay.h), and hands it on like any other. */
#ifndef AGENT_SIM_CHECK_EVENTS_H
#define AGENT_SIM_CHECK_EVENTS_H

#include "agent/sim/access.h"
#include "agent/sim/check/order.h"

#define NOT_YET INT32_MAX

typedef enum {
    EVENT_REMOTE,   /* a thread's access from another block. Its counter is that block's time at a flag's write. */
    EVENT_DELIVERY, /* a copy that an mbarrier counts */
    EVENT_EXPORT,   /* a copy to global memory */
    EVENT_PRODUCT,
} EventKind;

typedef struct {
    uint64_t counter;
    const Op *op;
    Time time;
    uint16_t thread;
    uint8_t kind;
    uint8_t rank, target; /* of the block that began it, and for a remote one of the block that it reaches */
} Event;

Events *events_new(void);
void events_free(Events *events);

/* Forgets the cluster that ran before. */
void events_restart(Events *events);
size_t events_count(const Events *events);
Event *events_at(const SimBlock *block, uint32_t event);

/* `id` is the mbarrier's position, the thread or the warpgroup; for a remote event, 0. */
uint64_t events_counter(const SimBlock *block, EventKind kind, uint32_t id);

/* These give the new event's number. */
uint32_t events_begin(const Warp *warp, const Op *op, unsigned lane, EventKind kind, uint64_t counter, Time time);
uint32_t events_begin_remote(const Warp *warp, const Op *op, const Access *access);

/* The lanes learn that a counter has reached `time`. */
void events_learn(const Warp *warp, Mask lanes, uint64_t counter, Time time);

/* A board is where the blocks of a cluster leave what they know, under the key of an mbarrier, a flag or a barrier.
 * A post has what the lanes know of events and of other blocks, and with `own_doings` also what they have done. */
void events_post(const Warp *warp, Mask lanes, uint64_t key, bool own_doings);
void events_post_counter(const SimBlock *block, uint64_t key, uint64_t counter, Time time);
void events_read_board(const Warp *warp, Mask lanes, uint64_t key, bool acquires);

/* A lane writes a flag in shared memory. Whoever reads it learns what the lane has released, and that the write itself
 * has arrived. */
void events_post_flag(const Warp *warp, unsigned lane, uint64_t key, bool releases);

/* Faults if the shared memory is that of a block that has exited. */
void events_check_alive(const Warp *warp, const Op *op, unsigned lane, const Window *window);

/* All that came before has passed a barrier of the cluster. */
void events_pass_barrier(Events *events);

/* The warp's active lanes are its block's last. Faults if another block's access to it may still be to come. */
void events_check_exit(const Warp *warp);

#endif
