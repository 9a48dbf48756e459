/* As on a GPU, a barrier counts whole warps: a warp has arrived when all its live lanes have. */
#include "agent/sim/ops/barrier.h"

#include "agent/sim/check/race.h"
#include "agent/sim/ops/cluster.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/stop.h"
#include "agent/sim/warp.h"
#include "agent/sim/watcher.h"

enum { INPUT_NAME, INPUT_COUNT, INPUT_VOTE };

static void reset(Barrier *barrier, unsigned warps)
{
    memset(barrier->lanes, 0, warps * sizeof(Mask));
    barrier->gathered = barrier->arrived = barrier->expected = barrier->voters = barrier->votes = barrier->phases = 0;
    barrier->first_op = NULL;
}

void barrier_reset_all(SimBlock *block)
{
    FOR_EACH_LANE (name, block->used_barriers)
        reset(&block->barriers[name], block->launch->warps);
    block->used_barriers = 0;
}

static uint32_t reduction(const Barrier *barrier)
{
    PtxModifier mode = barrier->first_op ? barrier->first_op->mode : MOD_SYNC;

    if (mode == MOD_POPC)
        return barrier->votes;
    return word_of_bool(mode == MOD_AND ? barrier->votes == barrier->voters : barrier->votes > 0);
}

/* A barrier with a count orders only the warps that wait at it. Others may have arrived, gone on and ended. */
static bool is_whole_blocks(const SimBlock *block, const Barrier *barrier)
{
    return barrier->gathered == (barrier->expected ? low_bits(block->launch->warps) : block->live_warps);
}

static void complete(SimBlock *block, unsigned name)
{
    Barrier *barrier = &block->barriers[name];

    if (barrier->gathered == block->live_warps)
        sim_confirm(block);
    if (block->races && is_whole_blocks(block, barrier))
        order_whole_block(races_order(block->races));
    else if (block->races)
        order_barrier(races_order(block->races), name, barrier->lanes, barrier->gathered, true);
    FOR_EACH_LANE (w, barrier->gathered) {
        Warp *warp = &block->warps[w];
        if (barrier->voters)
            collective_deliver(warp, barrier->lanes[w], reduction(barrier));
        warp->waiting &= ~barrier->lanes[w];
        barrier->lanes[w] = 0;
    }
    barrier->gathered = barrier->arrived = barrier->voters = barrier->votes = 0;
    barrier->first_op = NULL;
    barrier->phases++;
}

static void settle(Warp *warp, const Op *op, unsigned name)
{
    SimBlock *block = warp->block;
    Barrier *barrier = &block->barriers[name];
    Mask *lanes = &barrier->lanes[warp->index];

    if (*lanes && *lanes == warp->live && !(barrier->gathered & lane_bit(warp->index))) {
        bool passes = barrier->passing & lane_bit(warp->index);
        watcher_tell_meeting(warp, op, (Meeting){name, barrier->phases, .arrives = true, .waits = !passes});
        barrier->arrived += LANES;
        if (passes) {
            if (block->races)
                order_barrier(races_order(block->races), name, barrier->lanes, lane_bit(warp->index), false);
            warp->waiting &= ~*lanes;
            *lanes = 0;
        } else {
            barrier->gathered |= lane_bit(warp->index);
        }
    }
    if ((barrier->expected && barrier->arrived >= barrier->expected) ||
        (barrier->gathered && barrier->gathered == block->live_warps))
        complete(block, name);
}

void barrier_note_exit(Warp *warp)
{
    FOR_EACH_LANE (name, warp->block->used_barriers)
        settle(warp, warp->block->barriers[name].first_op, name);
}

/* Whether all threads must reach this very barrier, as they must a __syncthreads. The other forms let threads meet
 * from different places. */
static bool is_exclusive(const Op *op, unsigned expected)
{
    return !expected && (op->form->op == OP_BAR || ptx_has(op->form, MOD_ALIGNED));
}

/* A compiler may duplicate a barrier, so those that come from one place in the source count as one. */
static bool is_same_barrier(const Op *a, const Op *b)
{
    const PtxLoc *first = a->instr->loc, *second = b->instr->loc;

    if (!first || !second)
        return a == b;
    while (first && second && first->file == second->file && first->line == second->line &&
           first->column == second->column) {
        first = first->inlined_at;
        second = second->inlined_at;
    }
    return !first && !second;
}

static void check_arrival(Warp *warp, const Op *op, const Barrier *barrier, unsigned expected)
{
    const Op *other = barrier->first_op;

    if (other && is_exclusive(op, expected) && is_exclusive(other, barrier->expected) && !is_same_barrier(op, other))
        sim_fault(warp, op, first_lane(warp->active), FAULT_DIVERGENT_BARRIER,
                  "it reached this barrier while %s waits at the one at %s",
                  sim_name_thread(warp->block->launch, barrier->first_thread).text, sim_name_line(other).text);
}

static void arrive(Warp *warp, const Op *op, unsigned name, unsigned expected)
{
    SimBlock *block = warp->block;
    Barrier *barrier = &block->barriers[name];
    bool passes = op->mode == MOD_ARRIVE;

    if (block->launch->checked)
        check_arrival(warp, op, barrier, expected);
    if (!barrier->first_op && !passes) {
        barrier->first_op = op;
        barrier->first_thread = warp_thread(warp, first_lane(warp->active));
    }
    if (op->in_count > INPUT_VOTE) {
        barrier->voters += lane_count(warp->active);
        barrier->votes += lane_count(row_to_mask(row_at(warp, op->in[INPUT_VOTE])) & warp->active);
    }
    block->used_barriers |= lane_bit(name);
    barrier->expected = expected;
    barrier->passing = blend(lane_bit(warp->index), word_of_bool(passes), barrier->passing);
    barrier->lanes[warp->index] |= warp->active;
    warp_wait(warp, op);
    settle(warp, op, name);
}

static void run_barrier(Warp *warp, const Op *op)
{
    unsigned lane = first_lane(warp->active);
    uint32_t name = row_at(warp, op->in[INPUT_NAME])->lane[lane];
    uint32_t expected = row_at(warp, op->in[INPUT_COUNT])->lane[lane];

    if (name >= BARRIERS || expected % LANES)
        sim_fault(warp, op, lane, FAULT_DIVERGENT_BARRIER,
                  "barrier %u for %u threads: barriers are numbered 0 to %d, and count whole warps", name, expected,
                  BARRIERS - 1);
    arrive(warp, op, name, expected);
}

void barrier_report_deadlock(SimBlock *block)
{
    FOR_EACH_LANE (w, block->live_warps)
        collective_report_waiting(&block->warps[w]);

    const Warp *warp = &block->warps[first_lane(block->live_warps)];
    const Group *group = &warp->groups[0];
    sim_fault(warp, group->pc - 1, first_lane(group->lanes), FAULT_DIVERGENT_BARRIER,
              "a deadlock: it waits at this barrier for threads that wait elsewhere");
}

void barrier_decode(Decoder *d)
{
    if (decode_take(d, MOD_CLUSTER)) {
        cluster_decode_barrier(d);
        return;
    }
    if (decode_take(d, MOD_WARP)) {
        collective_decode(d);
        return;
    }

    PtxModifier kind = decode_choice(d, MOD_SYNC, MOD_ARRIVE, MOD_RED);
    PtxModifier mode = kind == MOD_RED ? decode_choice(d, MOD_POPC, MOD_AND, MOD_OR) : kind;
    unsigned first = kind == MOD_RED;
    bool counted = d->instr->operand_count > 1 + 2 * first;
    SimValue name = decode_input(d, first, TYPE_U32);
    SimValue count = counted ? decode_input(d, first + 1, TYPE_U32) : decode_constant(d, 0, 32);
    SimValue vote = kind == MOD_RED ? decode_input(d, first + 1 + counted, TYPE_PRED) : name;

    decode_ignore(d, MOD_CTA, MOD_ALIGNED);
    decode_require(d, mode != MOD_UNKNOWN);

    Op *op = decode_op(d, run_barrier);
    op->mode = mode;
    op_read(op, name);
    op_read(op, count);
    decode_end_run(d, op);
    if (kind == MOD_RED) {
        op_read(op, vote);
        collective_decode_results(d, decode_result(d, decode_operand(d, 0), mode == MOD_POPC ? TYPE_U32 : TYPE_PRED),
                                  NULL);
    }
}
