/* Races between a launch and the next one, where that is `early`. The simulator runs them one after the other. The
 * first leaves a trail of what it writes, and of what a block reads once it has let the second start. The second is
 * held against the trail until some thread of the cluster has waited. */
#ifndef AGENT_SIM_CHECK_OVERLAP_H
#define AGENT_SIM_CHECK_OVERLAP_H

#include "agent/sim/access.h"

/* For each access to global memory by a launch that leaves a trail, or follows one. */
void overlap_check(Warp *warp, const Op *op, const Access *access, bool writes);

#endif
