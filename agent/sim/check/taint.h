/* Undefined values: bits of memory or of a register that nothing has written, and what a shuffle takes from a lane
 * that is not there. They may be loaded, computed with and stored back. The fault comes when one decides a branch or
 * an address or goes to global memory. */
#ifndef AGENT_SIM_CHECK_TAINT_H
#define AGENT_SIM_CHECK_TAINT_H

#include "agent/sim/access.h"

/* Makes the registers of a new frame undefined. */
void taint_open_frame(Warp *warp, Frame *frame);

/* The register's taint; NULL if all its bits are defined. */
INLINE const Taint *taint_of(const Warp *warp, Ref ref)
{
    const Taint *taints = warp->frame->taints;

    return taints && ref_bank(ref) == BANK_REGISTERS && taints[ref_index(ref)].any ? &taints[ref_index(ref)] : NULL;
}

/* Gives the op's outputs their taint, or faults. */
void taint_follow(Warp *warp, const Op *op);

/* Called before each op of a tainted warp. */
INLINE void taint_propagate(Warp *warp, const Op *op)
{
    bool touches = op->guard.present && taint_of(warp, op->guard.row);

    for (unsigned i = 0; i < op->in_count; i++)
        touches |= taint_of(warp, op->in[i]) != NULL;
    for (unsigned i = 0; i < op->out_count; i++)
        touches |= taint_of(warp, op->out[i]) != NULL;
    if (touches)
        taint_follow(warp, op);
}

/* Gives a register's lanes those of `taint`, or with NULL defines them. */
void taint_assign(Warp *warp, Ref ref, Mask lanes, const Taint *taint);

/* Copies the active lanes' taint out of a register. */
void taint_export(const Warp *warp, Ref ref, Taint *taint);

/* Faults, at the line where the value arose, if a register has undefined bits in these lanes. It `reaches` something.
 */
void taint_forbid(Warp *warp, const Op *op, Ref ref, Mask lanes, uint32_t bits, const char *reaches);

INLINE void taint_copy_lane(Taint *to, unsigned to_lane, const Taint *from, unsigned from_lane)
{
    to->bits.lane[to_lane] = from ? from->bits.lane[from_lane] : 0;
    to->origins[to_lane] = from ? from->origins[from_lane] : 0;
}

typedef enum { FROM_SHARED, FROM_LOCAL, FROM_GLOBAL, FROM_REGISTER, FROM_LANE, FROM_CLASH, FROM_PRODUCT } TaintSource;
enum { TAINT_SOURCE_BITS = 3 };

/* `op` brought the value in. `place` is the address, the buffer's region, the lane, the number that sim_defer gave, or
 * the group of a wgmma.
 */
INLINE SimOrigin taint_origin(const Warp *warp, const Op *op, TaintSource source, uint32_t place)
{
    return ((SimOrigin)(warp_op_index(warp, op) + 1) << TAINT_SOURCE_BITS | source) << 32 | place;
}

INLINE TaintSource taint_source(SimOrigin origin)
{
    return (TaintSource)(origin >> 32 & low_bits(TAINT_SOURCE_BITS));
}

INLINE const Op *taint_origin_op(const Warp *warp, SimOrigin origin)
{
    return warp_op(warp, (uint32_t)(origin >> (32 + TAINT_SOURCE_BITS)) - 1);
}

#endif
