/* Undefined values: bits of shared or local memory that nothing has written. They may be loaded, computed with and
 * stored back. The fault comes when one decides a branch or an address or goes to global memory. */
#ifndef AGENT_SIM_CHECK_TAINT_H
#define AGENT_SIM_CHECK_TAINT_H

#include "agent/sim/access.h"

/* Called before each op of a tainted warp. */
void taint_propagate(Warp *warp, const Op *op);

/* The register's taint; NULL if all its bits are defined. */
const Taint *taint_of(const Warp *warp, Ref ref);

/* Gives a register's lanes those of `taint`, or with NULL defines them. */
void taint_assign(Warp *warp, Ref ref, Mask lanes, const Taint *taint);

/* Copies the active lanes' taint out of a register. */
void taint_export(const Warp *warp, Ref ref, Taint *taint);

/* Faults, at the line of the load, if a register has undefined bits in these lanes. It `reaches` something. */
void taint_forbid(Warp *warp, const Op *op, Ref ref, Mask lanes, uint32_t bits, const char *reaches);

INLINE void taint_copy_lane(Taint *to, unsigned to_lane, const Taint *from, unsigned from_lane)
{
    to->bits.lane[to_lane] = from ? from->bits.lane[from_lane] : 0;
    to->origins[to_lane] = from ? from->origins[from_lane] : 0;
}

INLINE SimOrigin taint_origin(const Warp *warp, const Op *load, uint32_t address)
{
    return (SimOrigin)(warp_op_index(warp, load) + 1) << 32 | address;
}

#endif
