/* Taint is tracked bit by bit, since correct code masks off or selects away what it has not initialised.
 * A warp pays for this only once it has held an undefined value, and then only at ops that touch one. */
#include "agent/sim/check/taint.h"

#include "agent/sim/check/sums.h"
#include "agent/sim/stop.h"

#include <stdio.h>

enum { MAX_PURE_INPUTS = 2 * MAX_SCALAR_ARGS };

static Mask tainted_lanes(const Taint *taint, uint32_t bits)
{
    Row set;

    if (!taint)
        return 0;
    ACROSS_LANES (l)
        set.lane[l] = word_of_bool(taint->bits.lane[l] & bits);
    return row_to_mask(&set);
}

void taint_assign(Warp *warp, Ref ref, Mask lanes, const Taint *taint)
{
    Frame *frame = warp->frame;
    Mask spoiled = tainted_lanes(taint, UINT32_MAX) & lanes;
    Row taken;

    if (!spoiled && !taint_of(warp, ref))
        return;
    if (!frame->taints)
        frame->taints = memory_new(frame->routine->rows, sizeof(Taint));

    Taint *own = &frame->taints[ref_index(ref)];
    uint32_t kept = word_of_bool(own->any);
    row_from_mask(&taken, lanes);
    ACROSS_LANES (l)
        own->bits.lane[l] &= ~taken.lane[l] & kept;
    FOR_EACH_LANE (l, spoiled)
        taint_copy_lane(own, l, taint, l);
    own->any = spoiled || tainted_lanes(own, UINT32_MAX);
    warp->tainted = true;
}

void taint_export(const Warp *warp, Ref ref, Taint *taint)
{
    const Taint *own = taint_of(warp, ref);

    row_commit_word(warp, &taint->bits, 0);
    FOR_EACH_LANE (l, own ? warp->active : 0)
        taint_copy_lane(taint, l, own, l);
}

void taint_open_frame(Warp *warp, Frame *frame)
{
    const Routine *routine = frame->routine;

    if (!routine->unset_rows || !warp->block->launch->checked)
        return;
    if (!frame->taints)
        frame->taints = memory_new(routine->rows, sizeof(Taint));
    for (uint32_t row = 0; row < routine->unset_rows; row++) {
        Taint *taint = &frame->taints[row];
        const UnsetRow *unset = &routine->unset[row];
        SimOrigin origin = taint_origin(warp, warp_op(warp, unset->first_reader), FROM_REGISTER, 0);
        taint->any = true;
        ACROSS_LANES (l) {
            taint->bits.lane[l] = unset->bits;
            taint->origins[l] = origin;
        }
    }
    warp->tainted = true;
}

static _Noreturn void report_absent_lane(Warp *warp, const Op *shuffle, unsigned lane, unsigned source, const char *use)
{
    bool exists = warp_thread(warp, source % LANES) < warp->block->launch->threads;

    sim_fault(warp, shuffle, lane, FAULT_UNINITIALIZED, "this shuffle reads lane %u, which %s, and the value %s",
              source, exists ? "has returned or is outside the mask" : "the block does not have", use);
}

static void report(Warp *warp, unsigned lane, SimOrigin origin, const char *use)
{
    const SimRun *launch = warp->block->launch;
    const Op *op = taint_origin_op(warp, origin);
    uint32_t place = (uint32_t)origin, array = shared_array_at(place);

    switch (taint_source(origin)) {
    case FROM_SHARED:
        sim_suspect(warp, op, lane, "nothing wrote byte %u of %s (shared address 0x%x), and the value read there %s",
                    place - launch->program->shared.items[array].address, launch->program->shared.items[array].name,
                    place, use);
        return;
    case FROM_LOCAL:
        sim_fault(warp, op, lane, FAULT_UNINITIALIZED, "nothing wrote local address 0x%x, and the value read there %s",
                  place, use);
    case FROM_GLOBAL:
        sim_fault(warp, op, lane, FAULT_UNINITIALIZED,
                  "an undefined value was stored in %s, and the value read there %s",
                  launch->sim->regions.items[place].name, use);
    case FROM_REGISTER:
        sim_fault(warp, op, lane, FAULT_UNINITIALIZED, "it uses a variable that nothing has set, and the value %s",
                  use);
    case FROM_PRODUCT:
        sim_fault(warp, op, lane, FAULT_RACE, "no wgmma.wait_group has waited for this product, and one of its sums %s",
                  use);
    case FROM_CLASH:
        sim_raise(warp->block, place);
    case FROM_LANE:
        report_absent_lane(warp, op, lane, place, use);
    }
}

void taint_forbid(Warp *warp, const Op *op, Ref ref, Mask lanes, uint32_t bits, const char *reaches)
{
    const Taint *taint = taint_of(warp, ref);
    Mask spoiled = tainted_lanes(taint, bits) & lanes;
    char use[128];

    if (!taint || !spoiled)
        return;
    snprintf(use, sizeof use, "reaches %s at %s", reaches, sim_name_line(op).text);
    report(warp, first_lane(spoiled), taint->origins[first_lane(spoiled)], use);
}

/* One op's inputs as they are, with the undefined bits of each. */
typedef struct {
    Warp *warp;
    const Op *op;
    const Row *shadows[MAX_PURE_INPUTS];
} Inputs;

/* Runs the op itself on the shadows of its data inputs. */
static void move_bits(const Inputs *inputs, Mask lanes, Taint *results)
{
    Warp *warp = inputs->warp;
    Op op = *inputs->op;
    Row rows[MAX_PURE_INPUTS + 2] = {{{0}}};
    Ref in[MAX_PURE_INPUTS], out[2] = {ref_make(BANK_SCRATCH, 0), ref_make(BANK_SCRATCH, 1)};
    Mask active = warp->active;

    for (unsigned i = 0; i < op.in_count; i++) {
        rows[2 + i] = *inputs->shadows[i];
        in[i] = op.control_inputs >> i & 1 ? op.in[i] : ref_make(BANK_SCRATCH, 2 + i);
    }
    op.in = in;
    op.out = out;
    warp->banks[BANK_SCRATCH] = (char *)rows;
    warp_activate(warp, lanes);
    op.unguarded(warp, &op);
    warp_activate(warp, active);
    warp->banks[BANK_SCRATCH] = NULL;
    for (unsigned k = 0; k < op.out_count; k++)
        results[k].bits = rows[k];
}

/* A lane's undefined bits over all inputs, or over its control inputs, as they line up with the result. */
static uint64_t joined_bits(const Inputs *inputs, unsigned lane, bool control_only)
{
    const Op *op = inputs->op;
    uint64_t bits = 0;

    for (unsigned i = 0, arg = 0; i < op->in_count; arg++) {
        bool counts = !control_only || op->control_inputs >> i & 1;
        uint64_t own = inputs->shadows[i++]->lane[lane];
        if (op->wide_args >> arg & 1)
            own |= (uint64_t)inputs->shadows[i++]->lane[lane] << 32;
        bits |= counts ? own : 0;
    }
    return bits;
}

/* The bits of an AND or an OR that a defined operand settles alone. */
static uint64_t settled_bits(const Inputs *inputs, unsigned lane)
{
    const Op *op = inputs->op;
    uint64_t bits = 0;

    for (unsigned i = 0; i < op->in_count; i++) {
        uint32_t value = row_at(inputs->warp, op->in[i])->lane[lane];
        uint64_t settled = (op->taint == TAINT_AND ? ~value : value) & ~inputs->shadows[i]->lane[lane];
        bits |= settled << (op->wide_args && i % 2 ? 32 : 0);
    }
    return bits;
}

/* Whether one of the first two arguments is a defined 0. */
static bool has_zero_factor(const Inputs *inputs, unsigned lane, unsigned words)
{
    for (unsigned factor = 0; factor < 2; factor++) {
        uint32_t bits = 0;
        for (unsigned i = factor * words; i < (factor + 1) * words; i++)
            bits |= row_at(inputs->warp, inputs->op->in[i])->lane[lane] | inputs->shadows[i]->lane[lane];
        if (!bits)
            return true;
    }
    return false;
}

static uint64_t product_bits(const Inputs *inputs, unsigned lane, uint64_t bits)
{
    const Op *op = inputs->op;
    unsigned words = 1 + (op->wide_args & 1);

    if (has_zero_factor(inputs, lane, words)) {
        bits = 0;
        for (unsigned i = op->in_count; i-- > 2 * words;)
            bits = bits << 32 | inputs->shadows[i]->lane[lane];
    }
    return op->mode == MOD_LO || !bits ? bits | -bits : UINT64_MAX;
}

static bool has_one_origin(const Inputs *inputs, unsigned lane)
{
    const Op *op = inputs->op;
    const Taint *a = taint_of(inputs->warp, op->in[0]), *b = taint_of(inputs->warp, op->in[op->in_count / 2]);

    return a && b && a->bits.lane[lane] && b->bits.lane[lane] && a->origins[lane] == b->origins[lane];
}

static uint64_t spread_bits(const Inputs *inputs, unsigned lane, uint64_t moved)
{
    uint64_t bits = joined_bits(inputs, lane, inputs->op->taint == TAINT_MOVE);

    switch (inputs->op->taint) {
    case TAINT_MOVE:
        return bits ? UINT64_MAX : moved;
    case TAINT_BITWISE:
        return bits;
    case TAINT_AND:
    case TAINT_OR:
        return bits & ~settled_bits(inputs, lane);
    case TAINT_CARRY:
        return bits | -bits;
    case TAINT_DIFFERENCE:
        return has_one_origin(inputs, lane) ? 0 : bits | -bits;
    case TAINT_PRODUCT:
        return product_bits(inputs, lane, bits);
    case TAINT_HALVES:
        return (bits & 0xffff ? 0xffff : 0) | (bits >> 16 ? 0xffff0000 : 0);
    default:
        return bits ? UINT64_MAX : 0;
    }
}

/* Of several undefined inputs, a selection is blamed on the one that it chose. */
static SimOrigin blame(const Inputs *inputs, unsigned lane)
{
    const Op *op = inputs->op;
    bool chose_second =
        op->form->op == OP_SELP && op->control_inputs && !row_at(inputs->warp, op->in[op->in_count - 1])->lane[lane];
    SimOrigin origin = 0;

    for (unsigned i = 0; i < op->in_count; i++) {
        const Taint *taint = taint_of(inputs->warp, op->in[i]);
        if (taint && taint->bits.lane[lane] && (!origin || chose_second))
            origin = taint->origins[lane];
    }
    return origin;
}

static void compute_results(Warp *warp, const Op *op, Mask lanes, Taint *results)
{
    static const Row defined;
    Inputs inputs = {warp, op, {NULL}};

    for (unsigned i = 0; i < MAX_PURE_INPUTS; i++) {
        const Taint *taint = i < op->in_count ? taint_of(warp, op->in[i]) : NULL;
        inputs.shadows[i] = taint ? &taint->bits : &defined;
    }
    if (op->taint == TAINT_MOVE)
        move_bits(&inputs, lanes, results);
    FOR_EACH_LANE (l, lanes) {
        uint64_t moved = results[0].bits.lane[l] | (uint64_t)results[1].bits.lane[l] << 32;
        uint64_t bits = spread_bits(&inputs, l, moved) & op->result_mask;
        results[0].bits.lane[l] = (uint32_t)bits;
        results[1].bits.lane[l] = (uint32_t)(bits >> 32);
        results[0].origins[l] = results[1].origins[l] = blame(&inputs, l);
    }
}

static void propagate_pure(Warp *warp, const Op *op, Mask lanes, const Taint *guard)
{
    Mask spoiled = 0, undecided = tainted_lanes(guard, UINT32_MAX) & warp->active;

    for (unsigned i = 0; i < op->in_count; i++)
        spoiled |= tainted_lanes(taint_of(warp, op->in[i]), UINT32_MAX) & lanes;
    if (!spoiled && !undecided) {
        for (unsigned k = 0; k < op->out_count; k++)
            taint_assign(warp, op->out[k], lanes, NULL);
        return;
    }

    Taint results[2] = {{.any = false}};
    if (spoiled)
        compute_results(warp, op, spoiled, results);
    for (unsigned k = 0; guard && k < op->out_count; k++) {
        FOR_EACH_LANE (l, undecided) {
            results[k].bits.lane[l] = (uint32_t)(op->result_mask >> 32 * k);
            results[k].origins[l] = guard->origins[l];
        }
    }
    for (unsigned k = 0; k < op->out_count; k++)
        taint_assign(warp, op->out[k], lanes | undecided, &results[k]);
}

void taint_follow(Warp *warp, const Op *op)
{
    Mask lanes = op->guard.present ? warp_guarded_lanes(warp, op) : warp->active;

    if (warp->block->launch->program->has_descriptors)
        sums_check_use(warp, op, lanes);
    if (op->taint != TAINT_HANDLED && op->out_count) {
        propagate_pure(warp, op, lanes, op->guard.present ? taint_of(warp, op->guard.row) : NULL);
        return;
    }
    if (op->guard.present)
        taint_forbid(warp, op, op->guard.row, warp->active, UINT32_MAX, "a branch");
    if (op->accesses_memory)
        lanes &= op->memory.lanes;
    for (unsigned i = 0; i < MIN(op->in_count, 8); i++)
        if (op->control_inputs >> i & 1)
            taint_forbid(warp, op, op->in[i], lanes, UINT32_MAX, op->accesses_memory ? "an address" : "a branch");
}
