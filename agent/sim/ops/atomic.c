/* atom, red and the fences. Lanes go in order, each by a compare-and-swap of the host, since blocks on other host
 * threads share global memory. */
#include "agent/sim/ops/atomic.h"

#include "agent/sim/check/checks.h"
#include "agent/sim/check/race.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"
#include "agent/sim/ops/guess.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

static uint64_t update_halves(const Op *op, uint64_t old, uint64_t operand)
{
    const FloatFormat *format = format_of(op->form->types[0]);
    uint64_t result = 0;

    for (unsigned shift = 0; shift < op->bits; shift += 16) {
        double a = format_value(format, old >> shift), b = format_value(format, operand >> shift);
        double value = op->mode == MOD_ADD ? format_sticky_sum(a, b) : format_extreme(a, b, op->mode == MOD_MAX);
        result |= (uint64_t)format_round(format, value, MOD_RN, false) << shift;
    }
    return result;
}

static uint64_t update_float(const Op *op, PtxSpace space, uint64_t old, uint64_t operand)
{
    uint32_t a = (uint32_t)old, b = (uint32_t)operand;

    /* The adder beside the L2 cache passes a NaN on as it is, and flushes subnormal f32 values. */
    if (op->bits == 64 && space == SPACE_GLOBAL && (is_nan_64(operand) || is_nan_64(old)))
        return is_nan_64(operand) ? operand : old;
    if (op->bits == 64)
        return result_64(as_double(old) + as_double(operand), old, operand, 0);
    if (op->form->types[0] != TYPE_F32)
        return update_halves(op, old, operand);
    if (space == SPACE_GLOBAL)
        return flush_32(result_32(as_float(flush_32(a)) + as_float(flush_32(b))));
    return result_32(as_float(a) + as_float(b));
}

static uint64_t update(const Op *op, PtxSpace space, uint64_t old, uint64_t operand, uint64_t second)
{
    uint64_t sign = op->is_signed ? (uint64_t)1 << (op->bits - 1) : 0;

    if (ptx_type_class(op->form->types[0]) == CLASS_FLOAT)
        return update_float(op, space, old, operand);
    switch (op->mode) {
    case MOD_AND:
        return old & operand;
    case MOD_OR:
        return old | operand;
    case MOD_XOR:
        return old ^ operand;
    case MOD_EXCH:
        return operand;
    case MOD_CAS:
        return old == operand ? second : old;
    case MOD_INC:
        return old >= operand ? 0 : old + 1;
    case MOD_DEC:
        return old == 0 || old > operand ? operand : old - 1;
    case MOD_MIN:
        return MIN(old ^ sign, operand ^ sign) ^ sign;
    case MOD_MAX:
        return MAX(old ^ sign, operand ^ sign) ^ sign;
    default:
        return (old + operand) & low_bits(op->bits);
    }
}

static uint64_t read_cell(const uint8_t *cell, const Access *access)
{
    uint64_t low = access_read_word(cell, access->size);

    return access->size > 4 ? low | (uint64_t)access_read_word(cell + access->stride, 4) << 32 : low;
}

/* On failure `old` becomes what the cell holds. */
static bool swap_cell(uint8_t *cell, const Access *access, uint64_t *old, uint64_t new)
{
    if (access->window.storage) {
        for (unsigned word = 0; word < access_words(access); word++)
            access_write_word(cell + word * access->stride, access->size, (uint32_t)(new >> 32 * word));
        return true;
    }

    uint64_t expected = *old;
    if (access->size == 8)
        *old = __sync_val_compare_and_swap((uint64_t *)cell, expected, new);
    else if (access->size == 4)
        *old = __sync_val_compare_and_swap((uint32_t *)cell, (uint32_t)expected, (uint32_t) new);
    else
        *old = __sync_val_compare_and_swap((uint16_t *)cell, (uint16_t)expected, (uint16_t) new);
    return *old == expected;
}

bool atomic_can_combine(PtxType type, PtxModifier mode)
{
    if (ptx_type_class(type) != CLASS_FLOAT)
        return type_is_integer(type) && ptx_type_bits(type) >= 32;
    return (type_among(type, TYPE_F32, TYPE_F64) && mode == MOD_ADD) ||
           (type_among(type, TYPE_F16, TYPE_F16X2, TYPE_BF16, TYPE_BF16X2) &&
            (mode == MOD_ADD || mode == MOD_MIN || mode == MOD_MAX));
}

void atomic_combine(PtxType type, PtxModifier mode, PtxSpace space, uint8_t *cells, const uint8_t *operands,
                    unsigned size)
{
    PtxForm form = {.types = {type}};
    Op op = {.form = &form,
             .mode = mode,
             .bits = (uint8_t)ptx_type_bits(type),
             .is_signed = ptx_type_class(type) == CLASS_SIGNED};
    Access access = {.size = op.bits / 8U, .stride = 4};

    for (unsigned at = 0; at < size; at += access.size) {
        uint64_t old = read_cell(cells + at, &access), operand = read_cell(operands + at, &access);
        while (!swap_cell(cells + at, &access, &old, update(&op, space, old, operand, 0)))
            continue;
    }
}

static uint64_t data_input(const Warp *warp, const Op *op, unsigned index, unsigned lane)
{
    unsigned at = 2 + index * (op->bits > 32 ? 2 : 1);

    if (at >= op->in_count)
        return 0;
    return op->bits > 32 ? wide_input(warp, op, at, lane) : row_at(warp, op->in[at])->lane[lane];
}

static void update_lane(Warp *warp, const Op *op, const Access *access, unsigned lane)
{
    uint8_t *cell = access->window.bytes + access->positions.lane[lane];
    uint64_t operand = data_input(warp, op, 0, lane), second = data_input(warp, op, 1, lane);
    uint64_t old = read_cell(cell, access), new;

    do
        new = update(op, access->window.space, old, operand, second);
    while (!swap_cell(cell, access, &old, new));
    wide_output(warp, op, lane, old);
    warp->polled |= new == old && op->out_count;
    warp->block->signalled |= new != old;
}

/* Not every host can swap 128 bits at once, so these take turns under a lock. */
static void update_lane_of_128(Warp *warp, const Op *op, const Access *access, unsigned lane)
{
    uint8_t *cell = access->window.bytes + access->positions.lane[lane];
    atomic_flag *lock = &warp->block->launch->wide_atomic_lock;
    uint32_t old[4];
    bool stores = true;

    while (atomic_flag_test_and_set(lock))
        continue;
    for (unsigned word = 0; word < 4; word++) {
        old[word] = access_read_word(cell + (size_t)word * access->stride, 4);
        stores &= op->mode == MOD_EXCH || old[word] == row_at(warp, op->in[2 + word])->lane[lane];
    }
    for (unsigned word = 0; stores && word < 4; word++)
        access_write_word(cell + (size_t)word * access->stride, 4,
                          row_at(warp, op->in[op->in_count - 4 + word])->lane[lane]);
    atomic_flag_clear(lock);
    for (unsigned word = 0; word < 4; word++)
        row_at(warp, op->out[word])->lane[lane] = old[word];
    warp->polled = true;
}

static void run_atomic(Warp *warp, const Op *op)
{
    LaneUpdate update_one = op->memory.size > 8 ? update_lane_of_128 : update_lane;
    Access access;

    for (Mask left = warp->active; left; left &= ~access.lanes) {
        access_take(warp, op, left, true, &access);
        if (warp->block->launch->checked)
            checks_atomic(warp, op, &access, update_one);
        else
            FOR_EACH_LANE (l, access.lanes)
                update_one(warp, op, &access, l);
    }
}

static void decode_128(Decoder *d, const Place *place, PtxModifier mode)
{
    Op *op = memory_bind(d, decode_op(d, run_atomic), place, true);
    SimValue words[4];

    decode_require(d, d->form->op == OP_ATOM && (mode == MOD_CAS || mode == MOD_EXCH));
    op->mode = mode;
    for (unsigned operand = 0; operand < (mode == MOD_CAS ? 3U : 2U); operand++) {
        decode_quad(d, decode_operand(d, operand ? operand + 1 : 0), words);
        for (unsigned word = 0; word < 4; word++)
            (operand ? op_read : op_write)(op, words[word]);
    }
}

/* A vector form is atomic element by element. */
void atomic_decode(Decoder *d)
{
    PtxType type = d->form->types[0];
    unsigned first = d->form->op == OP_ATOM, size = ptx_type_bits(type) / 8, count;
    PtxModifier mode =
        decode_choice(d, MOD_ADD, MOD_AND, MOD_OR, MOD_XOR, MOD_EXCH, MOD_CAS, MOD_INC, MOD_DEC, MOD_MIN, MOD_MAX);
    Place place = memory_decode_place(d, decode_operand(d, first), d->form->space, size);
    const PtxOperand *results = decode_elements(decode_operand(d, 0), &count);

    memory_decode_ordering(d, &place.use);
    place.use.strength = ACCESS_STRONG;
    guess_describe_write(d, &place.use);
    if (type == TYPE_B128) {
        decode_128(d, &place, mode);
        return;
    }
    decode_take(d, MOD_NOFTZ);
    decode_require(d, mode != MOD_UNKNOWN && size >= 2 && size <= 8 && (!first || count == d->form->vector));
    decode_require(d, ptx_type_class(type) != CLASS_FLOAT || atomic_can_combine(type, mode));

    const PtxOperand *operands = decode_elements(decode_operand(d, first + 1), &count);
    decode_require(d, count == d->form->vector);
    for (unsigned i = 0; !d->refused && i < count; i++, place.use.offset += size) {
        SimValue operand = decode_source(d, &operands[i], type);
        SimValue second = mode == MOD_CAS ? decode_input(d, first + 2, type) : operand;
        Op *op = memory_bind(d, decode_op(d, run_atomic), &place, true);
        op->mode = mode;
        op_read(op, operand);
        if (mode == MOD_CAS)
            op_read(op, second);
        if (first) {
            SimValue result = decode_result(d, &results[i], type);
            decode_require(d, result.bits == 8 * size);
            op_write(op, result);
        }
    }
}

static void run_fence(Warp *warp, const Op *op)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (warp->block->races)
        order_fence(races_order(warp->block->races), warp->index, warp->active, &op->memory);
}

static void run_proxy_fence(Warp *warp, const Op *op __attribute__((unused)))
{
    if (warp->block->races)
        order_fence_proxy(races_order(warp->block->races), warp->index, warp->active);
}

void fence_decode(Decoder *d)
{
    bool covers_shared = d->form->space != SPACE_GLOBAL;

    if (ptx_has(d->form, MOD_PROXY) && covers_shared &&
        (ptx_has(d->form, MOD_ASYNC) || decode_take_word(d, "async::generic")))
        decode_op(d, run_proxy_fence);
    /* Otherwise a proxy fence orders one thread's own accesses, and here they are never out of order. */
    if (decode_take(d, MOD_PROXY) || decode_take_word(d, "mbarrier_init")) {
        d->taken = (uint32_t)low_bits(d->form->modifier_count);
        return;
    }
    decode_ignore(d, MOD_SC, MOD_ACQ_REL);
    decode_take_word(d, "sync_restrict::shared::cta");
    decode_take_word(d, "sync_restrict::shared::cluster");
    decode_op(d, run_fence)->memory = (MemoryUse){.acquires = !decode_take(d, MOD_RELEASE),
                                                  .releases = !decode_take(d, MOD_ACQUIRE),
                                                  .within_block = memory_decode_scope(d)};
}
