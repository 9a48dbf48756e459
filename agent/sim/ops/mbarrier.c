/* mbarrier objects. Their 64 bits are opaque to a kernel, and hold a State here. A wait never blocks: it answers
 * false, and its lanes give way to others before the kernel's own loop tries again. */
#include "agent/sim/ops/mbarrier.h"

#include "agent/sim/check/checks.h"
#include "agent/sim/check/events.h"
#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/ops/delivery.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/stop.h"
#include "agent/sim/watcher.h"

#include <stdio.h>

typedef struct {
    uint64_t phase : 1;
    uint64_t expected : 20;
    uint64_t pending : 20;
    int64_t bytes_pending : 23;
} State;

_Static_assert(sizeof(State) == sizeof(uint64_t), "a State fills an mbarrier");

/* One lane's use of one object. */
typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    const Window *window;
    uint32_t position;
    uint64_t key; /* plus the phase, so that a waiter learns nothing from arrivals for the next one */
    State state;
} Use;

static uint64_t state_bits(State state)
{
    uint64_t bits;

    memcpy(&bits, &state, sizeof bits);
    return bits;
}

static State state_of(uint64_t bits)
{
    State state;

    memcpy(&state, &bits, sizeof state);
    return state;
}

static MbarrierNote *note_of(SimBlock *block, uint32_t position)
{
    if (!block->mbarriers)
        block->mbarriers = memory_new(block->shared.size / sizeof(State), sizeof(MbarrierNote));
    return &block->mbarriers[position / sizeof(State)];
}

/* An arrival is for the current phase, and a wait that succeeds for the one before. */
static void tell_watcher(const Use *use, bool arrives, bool waits)
{
    SimBlock *owner = use->window->block;

    if (owner->launch->watcher)
        watcher_tell_meeting(use->warp, use->op,
                             (Meeting){PLACE_MBARRIERS + use->position, note_of(owner, use->position)->phases - waits,
                                       arrives, waits, owner != use->warp->block});
}

/* Whoever sees the current phase end comes after what the lane has done. */
static void publish(const Use *use, bool releases)
{
    SimBlock *block = use->warp->block;
    uint64_t key = use->key + use->state.phase;

    tell_watcher(use, true, false);
    if (!block->races)
        return;
    order_publish(races_order(block->races), warp_thread(use->warp, use->lane), key, releases, false);
    events_post(use->warp, lane_bit(use->lane), key, releases && use->window->block != block);
}

static void advance(Use *use, uint32_t arrivals, int32_t bytes)
{
    SimBlock *owner = use->window->block;

    use->state.pending -= arrivals;
    use->state.bytes_pending += bytes;
    use->warp->block->signalled = true;
    if (use->state.pending || use->state.bytes_pending)
        return;

    MbarrierNote *note = note_of(owner, use->position);
    note->phases++;
    if (owner->races && events_count(owner->cluster->events))
        events_post_counter(owner, use->key + use->state.phase, events_counter(owner, EVENT_DELIVERY, use->position),
                            (Time)note->phases);
    use->state.phase ^= 1;
    use->state.pending = use->state.expected;
}

static void signal_progress(Use *use, uint32_t arrivals, int32_t bytes)
{
    if (arrivals > use->state.pending)
        sim_fault(use->warp, use->op, use->lane, FAULT_DIVERGENT_BARRIER,
                  "%u arrivals at an mbarrier that awaits %u; check its count, and the parity of the waits before this",
                  arrivals, (unsigned)use->state.pending);
    publish(use, !ptx_has(use->op->form, MOD_RELAXED));
    advance(use, arrivals, bytes);
}

/* Lands copies while the phase lacks nothing else. */
static void land_copies(Use *use, unsigned phase)
{
    SimBlock *owner = use->window->block;

    while (owner->deliveries && use->state.phase == phase && !use->state.pending) {
        uint32_t bytes = delivery_land(owner, use->position, note_of(owner, use->position)->phases);
        if (!bytes)
            return;
        advance(use, 0, -(int32_t)bytes);
    }
}

static bool has_completed(Use *use, uint64_t awaited)
{
    unsigned phase = ptx_has(use->op->form, MOD_PARITY) ? awaited & 1 : state_of(awaited).phase;
    bool acquires = !ptx_has(use->op->form, MOD_RELAXED);
    Warp *warp = use->warp;

    land_copies(use, phase);
    tell_watcher(use, false, phase != use->state.phase);
    if (phase == use->state.phase) {
        warp->stalled |= lane_bit(use->lane);
        warp->stalled_at = use->op;
        warp->polls = 0; /* it yields now */
        warp->stalled_on = use->window->low + use->position - use->window->start;
        return false;
    }
    if (warp->block->races) {
        order_observe(races_order(warp->block->races), warp_thread(warp, use->lane), use->key + phase, acquires);
        events_read_board(warp, lane_bit(use->lane), use->key + phase, true);
    }
    return true;
}

static uint64_t act(Use *use, uint64_t amount)
{
    uint64_t before = state_bits(use->state);
    bool announces = ptx_has(use->op->form, MOD_EXPECT_TX);
    uint32_t count = announces ? 1 : (uint32_t)amount;
    int32_t bytes = (int32_t)(amount & 0xfffff);

    if (announces || use->op->mode == MOD_INIT)
        note_of(use->window->block, use->position)->announcer = announces ? use->op : NULL;
    switch (use->op->mode) {
    case MOD_INIT:
        use->state = (State){.expected = count, .pending = count};
        break;
    case MOD_INVAL:
        break;
    case MOD_ARRIVE_DROP:
        use->state.expected -= count;
        /* fall through */
    case MOD_ARRIVE:
        signal_progress(use, count, announces ? bytes : 0);
        break;
    case MOD_EXPECT_TX:
        use->state.bytes_pending += bytes;
        break;
    case MOD_COMPLETE_TX:
        signal_progress(use, 0, -bytes);
        break;
    case MOD_ASYNC:
        signal_progress(use, 0, 0);
        break;
    default:
        return word_of_bool(has_completed(use, amount));
    }
    return before;
}

static void note_init(const Use *use)
{
    SimBlock *block = use->warp->block;
    MbarrierNote *note = note_of(use->window->block, use->position);

    note->init = use->op;
    note->init_thread = warp_thread(use->warp, use->lane);
    note->init_time = races_order(block->races)->now;
    note->init_phase = block->cluster->phase;
}

/* Even a relaxed barrier of the cluster will do, since fence.mbarrier_init goes with that. */
static void check_after_init(const Use *use)
{
    SimBlock *block = use->warp->block, *owner = use->window->block;
    const MbarrierNote *note = note_of(owner, use->position);
    const SimOrder *order = races_order(block->races);
    unsigned thread = warp_thread(use->warp, use->lane), doer = note->init_thread;

    if (!note->init || note->init_phase != block->cluster->phase ||
        (owner == block && !order_concurrent(order, note->init_time, doer / LANES, lane_bit(doer % LANES), thread)) ||
        relay_knows(order->relay, thread, true, (uint32_t)owner->number, doer, note->init_time))
        return;
    sim_fault(use->warp, use->op, use->lane, FAULT_RACE,
              "it uses the mbarrier at byte %u of %s, which %s of %s initialised at %s, and no barrier of the %s comes "
              "between the two",
              use->position - use->window->start, use->window->name, sim_name_thread(block->launch, doer).text,
              sim_name_block(owner).text, sim_name_line(note->init).text, owner == block ? "block" : "cluster");
}

static Use open_object(Warp *warp, const Op *op, unsigned lane, const Window *window, uint32_t position)
{
    Use use = {warp, op, lane, window, position, checks_key(window, position), {0}};
    uint8_t *undefined = window->storage->undefined;

    memcpy(&use.state, window->bytes + position, sizeof(State));
    if (!undefined)
        return use;
    events_check_alive(warp, op, lane, window);
    if (op->mode == MOD_INIT) {
        memset(undefined + position, 0, sizeof(State));
        note_init(&use);
    }
    if (undefined[position])
        sim_fault(warp, op, lane, FAULT_UNINITIALIZED, "the mbarrier at byte %u of %s%s was never initialised",
                  position - window->start, window->name, window->block == warp->block ? "" : ", in another block,");
    check_after_init(&use);
    return use;
}

Mbarrier mbarrier_begin_copy(Warp *warp, const Op *op, unsigned lane, uint32_t address)
{
    Window window = {0};
    uint32_t position =
        access_locate(warp, op, lane, &(Span){SPACE_SHARED, address, sizeof(State), sizeof(State), true}, &window);
    Use use = open_object(warp, op, lane, &window, position);

    publish(&use, true);
    warp->block->signalled = true;
    return (Mbarrier){window.block, position};
}

static Use stalled_use(Warp *warp, Window *window)
{
    unsigned lane = first_lane(warp->stalled);
    Span span = {SPACE_SHARED, warp->stalled_on, sizeof(State), sizeof(State), false};

    *window = (Window){0};
    return open_object(warp, warp->stalled_at, lane, window,
                       access_locate(warp, warp->stalled_at, lane, &span, window));
}

/* One whose bytes do not add up is the likely cause of the others' waiting. */
static Warp *choose_stalled(const SimCluster *cluster)
{
    Warp *chosen = NULL;
    Window window;

    for (unsigned rank = 0; rank < cluster->size; rank++) {
        FOR_EACH_LANE (w, cluster->blocks[rank]->live_warps) {
            Warp *warp = &cluster->blocks[rank]->warps[w];
            if (warp->stalled && !stalled_use(warp, &window).state.pending)
                return warp;
            chosen = chosen || !warp->stalled ? chosen : warp;
        }
    }
    return chosen;
}

/* The mistake may lie at another wait than the one that is reported. NULL if there is no other. */
static const Op *find_other_wait(const SimCluster *cluster, const Op *reported)
{
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        FOR_EACH_LANE (w, cluster->blocks[rank]->live_warps) {
            const Warp *warp = &cluster->blocks[rank]->warps[w];
            if (warp->stalled && warp->stalled_at->line != reported->line)
                return warp->stalled_at;
        }
    }
    return NULL;
}

void mbarrier_report_deadlock(const SimCluster *cluster)
{
    Window window;
    Use use = stalled_use(choose_stalled(cluster), &window);
    const Op *announcer = note_of(window.block, use.position)->announcer;
    int bytes = (int)use.state.bytes_pending;
    const Op *other = find_other_wait(cluster, use.op);
    char cause[160];

    if (use.state.pending || !announcer)
        snprintf(cause, sizeof cause, "lacks %u of its %u arrivals; check the count and the parity",
                 (unsigned)use.state.pending, (unsigned)use.state.expected);
    else
        snprintf(cause, sizeof cause, "has had %d bytes %s than were announced, last at %s", abs(bytes),
                 bytes > 0 ? "fewer" : "more", sim_name_line(announcer).text);
    sim_fault(use.warp, use.op, use.lane, FAULT_DIVERGENT_BARRIER,
              "a deadlock: it waits for the phase of parity %u of the mbarrier at byte %u of %s, which %s%s%s",
              (unsigned)use.state.phase, use.position - window.start, window.name, cause,
              other ? ". Other threads wait at " : "", other ? sim_name_line(other).text : "");
}

static void run_mbarrier(Warp *warp, const Op *op)
{
    Access access;

    for (Mask left = warp->active; left; left &= ~access.lanes) {
        access_take(warp, op, left, true, &access);
        if (access.window.space != SPACE_SHARED)
            sim_fault(warp, op, first_lane(left), FAULT_OUT_OF_BOUNDS,
                      "an mbarrier must be in shared memory, and %s is not", access.window.name);
        FOR_EACH_LANE (l, access.lanes) {
            Use use = open_object(warp, op, l, &access.window, access.positions.lane[l]);
            uint64_t result = act(&use, wide_input(warp, op, 2, l));
            memcpy(access.window.bytes + use.position, &use.state, sizeof(State));
            wide_output(warp, op, l, result);
        }
    }
    for (unsigned word = 0; word < op->out_count; word++)
        taint_assign(warp, op->out[word], warp->active, NULL);
    /* All give way, so that they stay together. */
    if (warp->stalled & warp->active && warp->stalled_at == op)
        warp->yielded |= warp->active;
}

Op *mbarrier_decode_action(Decoder *d, PtxModifier action, const PtxOperand *address, PtxSpace space, SimValue amount)
{
    Place place = memory_decode_place(d, address, space, sizeof(State));
    Op *op = memory_bind(d, decode_op(d, run_mbarrier), &place, false);

    op_read(op, (SimValue){amount.low, amount.high, 64});
    op->mode = action;
    op->control_inputs = UINT8_MAX;
    return op;
}

static uint64_t pending_count(const Op *op __attribute__((unused)), const uint64_t *arg)
{
    return state_of(arg[0]).pending;
}

void mbarrier_decode(Decoder *d)
{
    PtxModifier action = decode_choice(d, MOD_INIT, MOD_INVAL, MOD_ARRIVE, MOD_ARRIVE_DROP, MOD_EXPECT_TX,
                                       MOD_COMPLETE_TX, MOD_TEST_WAIT, MOD_TRY_WAIT, MOD_PENDING_COUNT);
    bool waits = action == MOD_TEST_WAIT || action == MOD_TRY_WAIT;
    unsigned at = waits || action == MOD_ARRIVE || action == MOD_ARRIVE_DROP;

    if (action == MOD_PENDING_COUNT) {
        decode_scalar(d, pending_count, TYPE_U32, TYPE_B64);
        return;
    }
    decode_require(d, action != MOD_UNKNOWN);
    decode_ignore(d, MOD_EXPECT_TX, MOD_NO_COMPLETE, MOD_ACQUIRE, MOD_RELEASE, MOD_RELAXED, MOD_CTA, MOD_CLUSTER);

    PtxType type = waits && !decode_take(d, MOD_PARITY) ? TYPE_B64 : TYPE_U32;
    SimValue amount = at + 1 < d->instr->operand_count ? decode_input(d, at + 1, type) : decode_constant(d, 1, 32);
    Op *op = mbarrier_decode_action(d, action, decode_operand(d, at), d->form->space, amount);
    if (at)
        op_write(op, decode_result(d, decode_operand(d, 0), waits ? TYPE_PRED : TYPE_B64));
}
