/* The group in the deepest call and at the lowest op runs first, so lanes that skipped ahead wait for the others. */
#include "agent/sim/run/turn.h"

#include "agent/sim/check/taint.h"
#include "agent/sim/frame.h"
#include "agent/sim/watcher.h"

static void enter_frame(Warp *warp, Frame *frame)
{
    warp->frame = frame;
    warp->banks[BANK_REGISTERS] = (char *)frame->rows;
}

void warp_start(Warp *warp)
{
    const SimRun *launch = warp->block->launch;
    const Routine *entry = launch->program->entry;

    warp->live = (Mask)low_bits(MIN(launch->threads - warp_thread(warp, 0), LANES));
    warp->waiting = warp->yielded = warp->exchange.arrived = 0;
    warp->loops = warp->polls = warp->group_count = 0;
    warp->stalled = warp->at_cluster_barrier = warp->awaiting_cluster = warp->product_groups = 0;
    warp->bulk_groups = (Row){{0}};
    warp->tainted = warp->polled = false;
    warp->banks[BANK_CONSTANTS] = (char *)launch->program->constants;
    warp->pc = warp_op(warp, entry->first_op);
    warp_activate(warp, warp->live);
    enter_frame(warp, frame_open(warp, entry, NULL));
    taint_open_frame(warp, warp->frame);
}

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
    SimBlock *block = warp->block;
    Watcher *watcher = block->launch->watcher;

    while (!warp->pausing && (warp->active || choose_group(warp))) {
        if (watcher)
            watcher->begins_run(watcher, warp, warp->pc);
        for (op = warp->pc;; op++) {
            if (warp->tainted)
                taint_propagate(warp, op);
            if (op->ends_run)
                break;
            op->run(warp, op);
        }
        block->clock += op->run_length;
        block->thread_instructions += (uint64_t)op->run_length * lane_count(warp->active);
        op->run(warp, op);
    }
}

Pause warp_run(Warp *warp)
{
    warp->pausing = false;
    warp->yielded = warp->stalled = 0;
    (warp->block->launch->sim->use_avx2 ? take_turn_avx2 : take_turn_portable)(warp, NULL);
    if (warp->yielded)
        return PAUSE_POLLING;
    return warp->pausing ? PAUSE_WORKING : PAUSE_WAITING;
}
