/* mbarrier objects. Their 64 bits are opaque to a kernel, and hold a State here. A wait never blocks: it answers
 * false, and the kernel's own loop around it yields like any other that polls. */
#include "agent/sim/ops/mbarrier.h"

#include "agent/sim/check/checks.h"
#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/stop.h"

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

static void signal_progress(Use *use, uint32_t arrivals, int32_t bytes)
{
    SimBlock *block = use->warp->block;

    if (arrivals > use->state.pending)
        sim_fault(use->warp, use->op, use->lane, FAULT_DIVERGENT_BARRIER, "%u arrivals at an mbarrier that awaits %u",
                  arrivals, (unsigned)use->state.pending);
    if (block->races)
        order_publish(races_order(block->races), warp_thread(use->warp, use->lane), use->key + use->state.phase,
                      !ptx_has(use->op->form, MOD_RELAXED), true);
    use->state.pending -= arrivals;
    use->state.bytes_pending += bytes;
    if (use->state.pending == 0 && use->state.bytes_pending == 0) {
        use->state.phase ^= 1;
        use->state.pending = use->state.expected;
    }
    block->signalled = true;
}

static bool has_completed(const Use *use, uint64_t awaited)
{
    unsigned phase = ptx_has(use->op->form, MOD_PARITY) ? awaited & 1 : state_of(awaited).phase;
    Races *races = use->warp->block->races;

    use->warp->polled |= phase == use->state.phase;
    if (phase != use->state.phase && races)
        order_observe(races_order(races), warp_thread(use->warp, use->lane), use->key + phase,
                      !ptx_has(use->op->form, MOD_RELAXED));
    return phase != use->state.phase;
}

static uint64_t act(Use *use, uint64_t amount)
{
    uint64_t before = state_bits(use->state);
    bool announces = ptx_has(use->op->form, MOD_EXPECT_TX);
    uint32_t count = announces ? 1 : (uint32_t)amount;
    int32_t bytes = (int32_t)(amount & 0xfffff);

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

static void check_initialised(const Use *use, const Access *access)
{
    uint8_t *undefined = access->window.storage->undefined;

    if (!undefined)
        return;
    undefined += access->positions.lane[use->lane];
    if (use->op->mode == MOD_INIT)
        memset(undefined, 0, sizeof(State));
    else if (*undefined)
        sim_fault(use->warp, use->op, use->lane, FAULT_UNINITIALIZED,
                  "the mbarrier at byte %u of %s was never initialised", (unsigned)access_offset(access, use->lane),
                  access->window.name);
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
            Use use = {warp, op, l, checks_key(&access, l), {0}};
            uint8_t *object = access.window.bytes + access.positions.lane[l];
            check_initialised(&use, &access);
            memcpy(&use.state, object, sizeof(State));

            uint64_t result = act(&use, wide_input(warp, op, 2, l));
            memcpy(object, &use.state, sizeof(State));
            wide_output(warp, op, l, result);
        }
    }
    for (unsigned word = 0; word < op->out_count; word++)
        taint_assign(warp, op->out[word], warp->active, NULL);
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
