/* Races on a block's shared memory: two accesses to a byte, one a write, with no happens-before between them. */
#ifndef AGENT_SIM_CHECK_RACE_H
#define AGENT_SIM_CHECK_RACE_H

#include "agent/sim/access.h"
#include "agent/sim/check/order.h"

Races *races_new(const SimRun *launch, size_t shared_bytes);
void races_free(Races *races);

/* Forgets the block that ran before. */
void races_restart(Races *races, uint64_t block);

/* Stops the launch before the block's time can overflow. `warp` is any that is live. */
void races_check_age(const Races *races, const Warp *warp);

SimOrder *races_order(Races *races);

/* The lanes whose stores met another lane's, and so leave an undefined value. */
typedef struct {
    Mask lanes;
    uint32_t deferred; /* see sim_defer */
} Clash;

/* These fault on a race, and else remember the access. A write is checked before memory changes. */
void races_read(Races *races, Warp *warp, const Op *op, const Access *access);
Clash races_write(Races *races, Warp *warp, const Op *op, const Access *access, bool atomic);

/* Asynchronous work that a lane starts; see events.h. */
typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    const Window *window;
    uint32_t event;
    Strength strength;
    bool writes;
} Touch;

/* Checks and remembers `count` places of `size` bytes, in the shared memory of any block of the cluster. */
void races_touch(const Touch *touch, const uint32_t *positions, unsigned count, unsigned size);

/* The write of a cp.async races with everything until its thread waits for it. These act on the active lanes.
 * `groups_left` of their newest committed groups stay in flight; a negative count ends uncommitted copies too. */
void races_commit_copies(Races *races, const Warp *warp);
void races_await_copies(Races *races, const Warp *warp, int groups_left);

#endif
