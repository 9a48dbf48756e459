/* griddepcontrol. Launches never overlap here, so it matters only to check/overlap.h. */
#include "agent/sim/ops/families.h"

static void run_wait(Warp *warp, const Op *op __attribute__((unused)))
{
    warp->block->cluster->has_waited |= warp->active != 0;
}

static void run_release(Warp *warp, const Op *op __attribute__((unused)))
{
    warp->block->has_released_next |= warp->active != 0;
}

void dependency_decode(Decoder *d)
{
    if (decode_take(d, MOD_WAIT))
        decode_op(d, run_wait);
    else if (decode_require(d, decode_take_word(d, "launch_dependents")))
        decode_op(d, run_release);
}
