/* The sums of a wgmma are computed at once, and then count as undefined until its group has been waited for. */
#ifndef AGENT_SIM_CHECK_SUMS_H
#define AGENT_SIM_CHECK_SUMS_H

#include "agent/sim/check/taint.h"

INLINE bool sums_are_origin(SimOrigin origin)
{
    return taint_source(origin) == FROM_PRODUCT;
}

/* Faults if the op uses such sums too soon. */
void sums_check_use(Warp *warp, const Op *op, Mask lanes);

/* The warp's first `groups` groups of products are complete. */
void sums_complete(Warp *warp, uint32_t groups);

#endif
