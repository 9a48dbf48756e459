/* A group that keeps polling yields to the other lanes, and then to the other warps: that is forward progress. */
#include "agent/sim/warp.h"

#include "agent/sim/frame.h"

enum {
    /* Enough for a compare-and-swap loop to serve every lane before the warp splits for good. */
    POLLS_PER_TURN = LANES + 2,
    LOOPS_PER_TURN = 1 << 12,
    /* A loop may also wait on plain loads, which no GPU promises to end but most do. */
    LOOPS_BEFORE_YIELD = 1 << 18,
};

void warp_park(Warp *warp, const Op *pc, Frame *frame, Mask lanes)
{
    for (Group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        if (group->pc == pc && group->frame == frame) {
            group->lanes |= lanes;
            return;
        }
    }
    warp->groups[warp->group_count++] = (Group){pc, frame, lanes};
}

void warp_count_loop(Warp *warp)
{
    warp->polls += warp->polled;
    warp->polled = false;
    warp->loops++;
    if (warp->polls >= POLLS_PER_TURN || warp->loops % LOOPS_BEFORE_YIELD == 0) {
        warp->polls = 0;
        warp->yielded |= warp->active;
    }
    warp->pausing |= warp->loops % LOOPS_PER_TURN == 0;
}

void warp_jump(Warp *warp, const Op *op, uint32_t target)
{
    const Op *pc = warp_op(warp, target);

    if (pc <= op)
        warp_count_loop(warp);
    if (warp->group_count == 0 && !warp->yielded) {
        warp->pc = pc;
        return;
    }
    warp_park(warp, pc, warp->frame, warp->active);
    warp->active = 0;
}

void warp_wait(Warp *warp, const Op *op)
{
    warp_park(warp, warp_op(warp, op->next), warp->frame, warp->active);
    warp->waiting |= warp->active;
    warp->active = 0;
}

void warp_exit(Warp *warp)
{
    for (Frame *frame = warp->frame; frame;)
        frame = frame_leave(warp, frame);
    warp->live &= ~warp->active;
    warp->active = 0;
    if (!warp->live)
        warp->block->live_warps &= ~lane_bit(warp->index);
}

VECTOR_HANDLER(run_guarded)
{
    Mask active = warp->active, lanes = warp_guarded_lanes(warp, op);

    if (lanes == active) {
        op->unguarded(warp, op);
    } else if (lanes) {
        warp_activate(warp, lanes);
        op->unguarded(warp, op);
        warp_activate(warp, active);
    }
}

VECTOR_HANDLER(end_guarded)
{
    Mask lanes = warp_guarded_lanes(warp, op);

    if (!lanes) {
        warp_jump(warp, op, op->next);
        return;
    }
    if (lanes != warp->active) {
        const Op *next = warp_op(warp, op->next);
        if (next <= op)
            warp_count_loop(warp);
        warp_park(warp, next, warp->frame, warp->active & ~lanes);
        warp_activate(warp, lanes);
    }
    op->unguarded(warp, op);
}

const VectorHandler warp_run_guarded = VECTOR_PAIR(run_guarded), warp_end_guarded = VECTOR_PAIR(end_guarded);
