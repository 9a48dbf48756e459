/* The scheduler within a warp.
 *
 * The group in the deepest call and at the lowest op runs first, so lanes that skipped ahead wait for the others.
 * A group that keeps polling yields to the other lanes, and then to the other warps: that is forward progress. */
#include "agent/sim/warp.h"

#include "agent/sim/check/taint.h"
#include "agent/sim/frame.h"
#include "agent/sim/model/profile.h"
#include "agent/sim/ops/barrier.h"
#include "agent/sim/ops/collective.h"

enum {
    /* Enough for a compare-and-swap loop to serve every lane before the warp splits for good. */
    POLLS_PER_TURN = LANES + 2,
    LOOPS_PER_TURN = 1 << 12,
    /* A loop may also wait on plain loads, which no GPU promises to end but most do. */
    LOOPS_BEFORE_YIELD = 1 << 18,
};

static void enter_frame(Warp *warp, Frame *frame)
{
    warp->frame = frame;
    warp->banks[BANK_REGISTERS] = (char *)frame->rows;
}

void warp_start(Warp *warp)
{
    const Launch *launch = warp->block->launch;
    const Routine *entry = launch->program->entry;

    warp->live = (Mask)low_bits(MIN(launch->threads - warp_thread(warp, 0), LANES));
    warp->waiting = warp->yielded = warp->exchange.arrived = 0;
    warp->loops = warp->polls = warp->group_count = 0;
    warp->tainted = warp->polled = false;
    warp->banks[BANK_CONSTANTS] = (char *)launch->program->constants;
    warp->pc = warp_op(warp, entry->first_op);
    warp_activate(warp, warp->live);
    enter_frame(warp, frame_open(warp, entry, NULL));
}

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
    collective_settle(warp);
    barrier_note_exit(warp);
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

INLINE bool runs_before(const Group *a, const Group *b)
{
    return a->frame->depth != b->frame->depth ? a->frame->depth > b->frame->depth : a->pc < b->pc;
}

INLINE bool choose_group(Warp *warp)
{
    Mask held = warp->waiting | warp->yielded;
    Group *best = NULL;

    for (Group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->lanes & ~held && (!best || runs_before(group, best)))
            best = group;
    if (!best)
        return false;
    warp->pc = best->pc;
    enter_frame(warp, best->frame);
    warp_activate(warp, best->lanes & ~held);
    best->lanes &= held;
    if (!best->lanes)
        *best = warp->groups[--warp->group_count];
    return true;
}

/* The interpreter's inner loop. `op` is unused: it only gives this the shape of a handler. */
VECTOR_HANDLER(take_turn)
{
    Block *block = warp->block;
    Profile *profile = block->launch->profile;

    while (!warp->pausing && (warp->active || choose_group(warp))) {
        const Op *first = warp->pc;
        for (op = first;; op++) {
            if (warp->tainted)
                taint_propagate(warp, op);
            if (op->ends_run)
                break;
            op->run(warp, op);
        }
        block->clock += op->run_length;
        block->thread_instructions += (uint64_t)op->run_length * lane_count(warp->active);
        if (profile)
            profile_run(profile, warp, first, op);
        op->run(warp, op);
    }
}

Pause warp_run(Warp *warp)
{
    warp->pausing = false;
    warp->yielded = 0;
    (warp->block->launch->sim->use_avx2 ? take_turn_avx2 : take_turn_portable)(warp, NULL);
    if (warp->yielded)
        return PAUSE_POLLING;
    return warp->pausing ? PAUSE_WORKING : PAUSE_WAITING;
}
