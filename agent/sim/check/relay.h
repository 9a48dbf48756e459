/* Happens-before between blocks: what the threads of one block have learned through flags in global memory, and what
 * they pass on. A fact says that all that a thread, a warp or a block did before some time of that block is done.
 *
 * A flag holds Knowledge. A write adds what the writer has released, and a read glimpses it. A fence or an acquire
 * turns a glimpse into knowledge, which a plain load needs, since its cache may be stale. */
#ifndef AGENT_SIM_CHECK_RELAY_H
#define AGENT_SIM_CHECK_RELAY_H

#include "agent/sim/check/knowledge.h"
#include "agent/sim/machine.h"

typedef struct Relay Relay;

/* Who a fact is about: a thread's number, or one of these. */
enum {
    ABOUT_WARP = MAX_WARPS * LANES,
    ABOUT_BLOCK = ABOUT_WARP + MAX_WARPS,
    ABOUT_BLOCKS_READS,  /* that its loads have arrived, which orders nothing else */
    ABOUT_BLOCKS_SIGNAL, /* that it has raised a flag, which orders nothing */
    ABOUT_BITS = 11
};

INLINE uint64_t relay_key(uint32_t block, unsigned about)
{
    return (uint64_t)block << ABOUT_BITS | about;
}

Relay *relay_new(unsigned warps);
void relay_free(Relay *relay);

/* Forgets the block that ran before. */
void relay_restart(Relay *relay);

/* Whether `thread` knows, or else has at least glimpsed, what a thread of some block did at `time`. */
bool relay_knows(const Relay *relay, unsigned thread, bool glimpse_will_do, uint32_t block, unsigned doer, Time time);

/* Whether it has glimpsed one fact, with a time after `time`. */
bool relay_has_glimpsed(const Relay *relay, unsigned thread, uint64_t key, Time time);

/* A thread reads or writes a flag. `own` are the facts of its block that a releasing write adds, and else NULL. */
void relay_observe(Relay *relay, unsigned thread, Knowledge *flag, bool acquires);
void relay_publish(Relay *relay, unsigned thread, Knowledge **flag, Knowledge *own);

/* Adds all that the thread knows or has glimpsed. */
void relay_tell(Relay *relay, unsigned thread, Knowledge **flag);

/* Whether a write of this thread's that does not release has anything to add to a flag. */
bool relay_has_released(const Relay *relay, unsigned thread);

/* A fence for the whole GPU. `own` is NULL if it does not release. */
void relay_fence(Relay *relay, unsigned thread, bool acquires, Knowledge *own);

/* The lanes give what they have to each other, or to the whole block. */
void relay_share_in_warp(Relay *relay, unsigned warp, Mask lanes);
void relay_share_with_block(Relay *relay, unsigned warp, Mask lanes);

/* Every thread gives what it has to the whole block. */
void relay_share_all(Relay *relay);

#endif
