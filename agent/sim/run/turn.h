/* A warp's turn: which group of lanes goes next, and the loop that runs its ops. */
#ifndef AGENT_SIM_RUN_TURN_H
#define AGENT_SIM_RUN_TURN_H

#include "agent/sim/machine.h"

/* Why a warp, or a whole block, stopped running. Of several reasons the greatest counts. */
typedef enum {
    PAUSE_WAITING, /* nothing is left that can run */
    PAUSE_POLLING, /* it may be waiting for another thread to write something */
    PAUSE_WORKING, /* it has had its turn */
} Pause;

/* Puts every lane at the kernel's first op. */
void warp_start(Warp *warp);
Pause warp_run(Warp *warp);

#endif
