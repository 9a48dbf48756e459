/* Running one block. A Block is made once and started for each block of the grid that it serves. */
#ifndef AGENT_SIM_RUN_BLOCK_H
#define AGENT_SIM_RUN_BLOCK_H

#include "agent/sim/run/turn.h"

Block *sim_block_new(Launch *launch);
void sim_block_free(Block *block);
void sim_block_start(Block *block, uint64_t number);

/* Gives each warp a turn; the block has ended when no warp is live. Leaves through sim_stop on a fault. */
Pause sim_block_run(Block *block);

#endif
