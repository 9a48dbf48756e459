/* Races on global memory, within a block and between blocks. These fault on a race, and else remember the access. */
#ifndef AGENT_SIM_CHECK_GLOBAL_RACE_H
#define AGENT_SIM_CHECK_GLOBAL_RACE_H

#include "agent/sim/access.h"

/* A rough record of the addresses that each thread of a block has used. Release it with free(). */
Footprints *footprints_new(const SimRun *launch);
void footprints_clear(Footprints *footprints, const SimRun *launch);

/* Does one lane's part of an atomic. */
typedef void (*LaneUpdate)(Warp *warp, const Op *op, const Access *access, unsigned lane);

/* After the load. */
void global_race_load(Warp *warp, const Op *op, const Access *access);

/* These also change memory, so that host threads do so in the order in which they were checked. */
void global_race_store(Warp *warp, const Op *op, const Access *access);
void global_race_atomic(Warp *warp, const Op *op, const Access *access, LaneUpdate update);

#endif
