/* What the checkers do at each access, before it takes place. Bounds and alignment are in access.h. */
#ifndef AGENT_SIM_CHECK_CHECKS_H
#define AGENT_SIM_CHECK_CHECKS_H

#include "agent/sim/access.h"

void checks_load(Warp *warp, const Op *op, const Access *access);
void checks_store(Warp *warp, const Op *op, const Access *access);
void checks_atomic(Warp *warp, const Op *op, const Access *access);

/* The key under which a place orders threads. */
uint64_t checks_key(const Access *access, unsigned lane);

#endif
