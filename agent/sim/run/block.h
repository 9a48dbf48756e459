/* Running one block. A SimBlock is made once and started for each block of the grid that it serves. */
#ifndef AGENT_SIM_RUN_BLOCK_H
#define AGENT_SIM_RUN_BLOCK_H

#include "agent/sim/run/turn.h"

SimBlock *sim_block_new(SimRun *launch);
void sim_block_free(SimBlock *block);
void sim_block_start(SimBlock *block, uint64_t number);

/* Gives each warp a turn; the block has ended when no warp is live. Leaves through sim_stop on a fault. */
Pause sim_block_run(SimBlock *block);

#endif
