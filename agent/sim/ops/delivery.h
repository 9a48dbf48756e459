/* Copies on their way into shared memory. One lands as late as it can: when a thread asks its mbarrier for a phase
 * that lacks nothing but bytes. */
#ifndef AGENT_SIM_OPS_DELIVERY_H
#define AGENT_SIM_OPS_DELIVERY_H

#include "agent/sim/machine.h"

struct Delivery {
    Delivery *next;
    const Op *op; /* its `mode`, unless that is MOD_UNKNOWN, is how the bytes combine with those that are there */
    const SimBlock *sender;
    Storage *target;
    uint32_t mbarrier; /* its position */
    uint32_t event;    /* if races are checked */
    uint32_t pieces, piece_bytes;
    uint32_t *positions; /* of each piece */
    uint8_t *bytes;
};

/* A new one, last in the queue of the mbarrier's block. The caller fills it in. */
Delivery *delivery_add(SimBlock *block, uint32_t pieces, uint32_t piece_bytes);

/* Lands the oldest one for an mbarrier, which has completed `phases`. Gives its size, or 0 if there is none. */
uint32_t delivery_land(SimBlock *block, uint32_t mbarrier, uint32_t phases);

void delivery_drop_all(SimBlock *block);

/* The warp's active lanes are its block's last. Faults if another block's copy has yet to land. */
void delivery_check_exit(const Warp *warp);

#endif
