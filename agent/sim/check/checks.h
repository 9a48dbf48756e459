/* What the checkers do at each access. Bounds and alignment are in access.h. */
#ifndef AGENT_SIM_CHECK_CHECKS_H
#define AGENT_SIM_CHECK_CHECKS_H

#include "agent/sim/check/global_race.h"

/* After the load. */
void checks_load(Warp *warp, const Op *op, const Access *access);

/* Before the store. True if it has made the store too. */
bool checks_store(Warp *warp, const Op *op, const Access *access);

/* Checks the atomic, and has `update` do it. */
void checks_atomic(Warp *warp, const Op *op, const Access *access, LaneUpdate update);

/* The key under which a place orders threads. */
uint64_t checks_key(const Window *window, uint32_t position);

#endif
