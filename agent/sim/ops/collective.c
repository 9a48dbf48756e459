/* An instruction is two ops. The first leaves its lanes' operands in the warp's exchange and waits for the members;
 * the last to come computes everyone's results, which the second op fetches. Members may so meet from different
 * places in the program, as they can from sm_70 on. */
#include "agent/sim/ops/collective.h"

#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/stop.h"
#include "agent/sim/warp.h"

/* The lane that a shuffle reads. Where it is out of range, `*in_range` is false and the lane reads itself. */
INLINE unsigned shuffle_source(PtxModifier mode, unsigned lane, uint32_t choice, uint32_t limits, bool *in_range)
{
    int segment = limits >> 8 & 31, own = (int)lane, b = choice & 31;
    int bound = (own & segment) | ((int)limits & 31 & ~segment);
    int source = mode == MOD_UP     ? own - b
                 : mode == MOD_DOWN ? own + b
                 : mode == MOD_BFLY ? own ^ b
                                    : (own & segment) | (b & ~segment);

    *in_range = mode == MOD_UP ? source >= bound : source <= bound;
    return (unsigned)(*in_range ? source : own);
}

static void spoil_result(Warp *warp, unsigned lane, SimOrigin origin)
{
    warp->exchange.result_taint.bits.lane[lane] = UINT32_MAX;
    warp->exchange.result_taint.origins[lane] = origin;
    warp->tainted = true;
}

static void shuffle(Warp *warp, const Op *op, Mask lanes, Mask members)
{
    Exchange *exchange = &warp->exchange;

    FOR_EACH_LANE (l, lanes) {
        bool in_range;
        unsigned source =
            shuffle_source(op->mode, l, exchange->operands[1].lane[l], exchange->operands[2].lane[l], &in_range);
        exchange->results[0].lane[l] = exchange->arrived & lane_bit(source) ? exchange->operands[0].lane[source] : 0;
        exchange->results[1].lane[l] = word_of_bool(in_range);
        if (warp->tainted && exchange->choice_taint.bits.lane[l] % LANES)
            spoil_result(warp, l, exchange->choice_taint.origins[l]);
        else if (!(members & exchange->members.lane[l] & lane_bit(source)) && warp->block->launch->checked)
            spoil_result(warp, l, taint_origin(warp, warp_op(warp, exchange->ops.lane[l]), FROM_LANE, source));
        else if (warp->tainted)
            taint_copy_lane(&exchange->result_taint, l, &exchange->operand_taint, source);
    }
}

static uint32_t vote(const Exchange *exchange, PtxModifier mode, Mask members)
{
    Mask ballot = row_to_mask(&exchange->operands[0]) & members;

    switch (mode) {
    case MOD_BALLOT:
        return ballot;
    case MOD_ALL:
        return word_of_bool(ballot == members);
    case MOD_ANY:
        return word_of_bool(ballot);
    default:
        return word_of_bool(!ballot || ballot == members);
    }
}

static uint32_t reduce(const Exchange *exchange, const Op *op, Mask members)
{
    uint32_t sign = op->is_signed ? 1U << 31 : 0, result = exchange->operands[0].lane[first_lane(members)];

    FOR_EACH_LANE (l, members & (members - 1)) {
        uint32_t value = exchange->operands[0].lane[l];
        if (op->mode == MOD_MIN || op->mode == MOD_MAX)
            result = ((value ^ sign) < (result ^ sign)) == (op->mode == MOD_MIN) ? value : result;
        else if (op->mode == MOD_ADD)
            result += value;
        else
            result = op->mode == MOD_AND ? result & value : op->mode == MOD_OR ? result | value : result ^ value;
    }
    return result;
}

static void match(Exchange *exchange, const Op *op, Mask lanes, Mask members)
{
    const uint32_t *low = exchange->operands[0].lane, *high = exchange->operands[1].lane;

    FOR_EACH_LANE (l, lanes) {
        Mask same = 0;
        FOR_EACH_LANE (other, members)
            same |= low[other] == low[l] && high[other] == high[l] ? lane_bit(other) : 0;
        exchange->results[0].lane[l] = op->mode == MOD_ANY || same == members ? same : 0;
        exchange->results[1].lane[l] = word_of_bool(same == members);
    }
}

void collective_deliver(Warp *warp, Mask lanes, uint32_t result)
{
    Row taken;

    row_from_mask(&taken, lanes);
    ACROSS_LANES (l) {
        warp->exchange.results[0].lane[l] = blend(taken.lane[l], result, warp->exchange.results[0].lane[l]);
        warp->exchange.result_taint.bits.lane[l] &= ~taken.lane[l];
    }
}

/* In a ballot or a match, an undefined operand spoils only its own lane's bit of the others' results. */
static void combine_taints(Exchange *exchange, const Op *op, Mask lanes, Mask members)
{
    bool by_bit = op->mode == MOD_BALLOT || (op->form->op == OP_MATCH && op->mode == MOD_ANY);
    Mask spoiled = 0;

    FOR_EACH_LANE (l, members)
        spoiled |= exchange->operand_taint.bits.lane[l] ? lane_bit(l) : 0;
    FOR_EACH_LANE (l, spoiled ? lanes : 0) {
        taint_copy_lane(&exchange->result_taint, l, &exchange->operand_taint, first_lane(spoiled));
        exchange->result_taint.bits.lane[l] = by_bit ? spoiled : UINT32_MAX;
    }
}

static void complete(Warp *warp, const Op *op, Mask lanes, Mask members)
{
    Exchange *exchange = &warp->exchange;

    if (op->mode == MOD_SYNC || op->mode == MOD_ALIGNED) {
        if (op->mode == MOD_SYNC && warp->block->races)
            order_warp(races_order(warp->block->races), warp->index, members, members == warp->live);
        return;
    }
    if (warp->block->races)
        order_exchange(races_order(warp->block->races), warp->index, members);
    collective_deliver(warp, lanes, 0);
    switch (op->form->op) {
    case OP_SHFL:
        shuffle(warp, op, lanes, members);
        return;
    case OP_VOTE:
        collective_deliver(warp, lanes, vote(exchange, op->mode, members));
        break;
    case OP_REDUX:
        collective_deliver(warp, lanes, reduce(exchange, op, members));
        break;
    case OP_MATCH:
        match(exchange, op, lanes, members);
        break;
    default:
        collective_deliver(warp, lanes, first_lane(members));
        FOR_EACH_LANE (l, lanes)
            exchange->results[1].lane[l] = word_of_bool(l == first_lane(members));
    }
    if (warp->tainted)
        combine_taints(exchange, op, lanes, members);
}

INLINE Mask lanes_equal_to(const Row *row, uint32_t value)
{
    Row equal;

    ACROSS_LANES (l)
        equal.lane[l] = word_of_bool(row->lane[l] == value);
    return row_to_mask(&equal);
}

/* Lanes meet if they are at the same op, or at operations of the same kind with the same member mask. */
void collective_settle(Warp *warp)
{
    Exchange *exchange = &warp->exchange;
    Mask done = 0;

    for (Mask left = exchange->arrived, alike; left; left &= ~alike) {
        unsigned lane = first_lane(left);
        const Op *op = warp_op(warp, exchange->ops.lane[lane]);
        Mask named = exchange->members.lane[lane];
        alike = left & lanes_equal_to(&exchange->members, named) &
                lanes_equal_to(&exchange->kinds, exchange->kinds.lane[lane]);

        Mask members = (named & warp->live) | alike;
        Mask beside = exchange->arrived & lanes_equal_to(&exchange->ops, exchange->ops.lane[lane]);
        if (!(members & ~(alike | beside))) {
            complete(warp, op, alike, members);
            done |= alike;
        }
    }
    exchange->arrived &= ~done;
    warp->waiting &= ~done;
}

void collective_report_waiting(Warp *warp)
{
    const Exchange *exchange = &warp->exchange;

    FOR_EACH_LANE (l, exchange->arrived) {
        const Op *op = warp_op(warp, exchange->ops.lane[l]);
        sim_fault(warp, op, l, FAULT_DIVERGENT_BARRIER, "`%s` waits for lanes 0x%08x, and some of them wait elsewhere",
                  op->form->spelling, exchange->members.lane[l]);
    }
}

VECTOR_HANDLER(arrive)
{
    Exchange *exchange = &warp->exchange;
    Mask active = warp->active;

    row_commit(warp, &exchange->members, row_at(warp, op->in[op->in_count - 1]));
    row_commit_word(warp, &exchange->ops, warp_op_index(warp, op));
    row_commit_word(warp, &exchange->kinds, (uint32_t)op->number);
    for (unsigned i = 0; i + 1 < op->in_count; i++)
        row_commit(warp, &exchange->operands[i], row_at(warp, op->in[i]));
    if (warp->block->launch->checked && op->in_count > 1)
        taint_export(warp, op->in[0], &exchange->operand_taint);
    if (warp->block->launch->checked && op->form->op == OP_SHFL)
        taint_export(warp, op->in[1], &exchange->choice_taint);
    exchange->arrived |= active;
    collective_settle(warp);
    if (!(exchange->arrived & active)) {
        warp_jump(warp, op, op->next);
        return;
    }
    warp_wait(warp, op);
    warp->waiting &= ~active | exchange->arrived;
}

VECTOR_HANDLER(fetch)
{
    for (unsigned i = 0; i < op->out_count; i++) {
        row_commit(warp, row_at(warp, op->out[i]), &warp->exchange.results[i]);
        if (warp->tainted)
            taint_assign(warp, op->out[i], warp->active, i == 0 ? &warp->exchange.result_taint : NULL);
    }
}

void collective_decode_results(Decoder *d, SimValue first, const SimValue *second)
{
    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(fetch));

    decode_require(d, first.bits == 32);
    op_write(op, first);
    if (second)
        op_write(op, *second);
    op->taint = TAINT_HANDLED;
}

static void decode_arrival(Decoder *d, PtxModifier mode, const SimValue *operands, unsigned count, SimValue members)
{
    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(arrive));

    for (unsigned i = 0; i < count; i++)
        op_read(op, operands[i]);
    op_read(op, members);
    op->mode = mode;
    op->number = (uint64_t)d->form->op * MOD_COUNT + mode;
    decode_end_run(d, op);
    /* A shuffle's value and choice of lane, and the value of the others, spoil only the result. */
    op->control_inputs = (uint8_t)(UINT8_MAX << (d->form->op == OP_SHFL ? 2 : count > 0));
}

void collective_decode_meeting(Decoder *d, bool orders)
{
    decode_arrival(d, orders ? MOD_SYNC : MOD_ALIGNED, NULL, 0, decode_constant(d, ALL_LANES, 32));
}

static void run_active_mask(Warp *warp, const Op *op)
{
    row_commit_word(warp, row_at(warp, op->out[0]), warp->active);
}

/* Decodes the operands between the result and the member mask, and returns how many rows they take. */
static unsigned decode_operands(Decoder *d, PtxModifier *mode, SimValue operands[3])
{
    switch (d->form->op) {
    case OP_SHFL:
        *mode = decode_choice(d, MOD_UP, MOD_DOWN, MOD_BFLY, MOD_IDX);
        for (unsigned i = 0; i < 3; i++)
            operands[i] = decode_input(d, i + 1, TYPE_B32);
        return 3;
    case OP_VOTE:
        *mode = decode_choice(d, MOD_ALL, MOD_ANY, MOD_UNI, MOD_BALLOT);
        operands[0] = decode_input(d, 1, TYPE_PRED);
        return 1;
    case OP_MATCH: {
        SimValue value = decode_input(d, 1, d->form->types[0]);
        *mode = decode_choice(d, MOD_ANY, MOD_ALL);
        operands[0] = decode_word(d, value.low);
        operands[1] = decode_word(d, value.high);
        return 2;
    }
    case OP_REDUX:
        *mode = decode_choice(d, MOD_ADD, MOD_MIN, MOD_MAX, MOD_AND, MOD_OR, MOD_XOR);
        decode_require(d, type_is_integer(d->form->types[0]));
        operands[0] = decode_input(d, 1, TYPE_B32);
        return 1;
    default:
        *mode = d->form->op == OP_ELECT ? MOD_ANY : MOD_SYNC;
        return 0;
    }
}

void collective_decode(Decoder *d)
{
    PtxModifier mode;
    SimValue operands[3];
    unsigned count;

    if (d->form->op == OP_ACTIVEMASK) {
        SimValue result = decode_result(d, decode_operand(d, 0), TYPE_B32);
        op_write(decode_op(d, run_active_mask), result);
        return;
    }
    count = decode_operands(d, &mode, operands);
    decode_require(d, decode_take(d, MOD_SYNC) && mode != MOD_UNKNOWN);
    decode_arrival(d, mode, operands, count, decode_input(d, d->instr->operand_count - 1, TYPE_B32));
    if (mode == MOD_SYNC)
        return;

    const PtxOperand *results = decode_elements(decode_operand(d, 0), &count);
    if (!decode_require(d, count == 1 || count == 2))
        return;

    SimValue first = decode_result(d, results, d->form->op == OP_VOTE && mode != MOD_BALLOT ? TYPE_PRED : TYPE_B32);
    SimValue second = count == 2 ? decode_result(d, results + 1, TYPE_PRED) : first;
    collective_decode_results(d, first, count == 2 ? &second : NULL);
}
