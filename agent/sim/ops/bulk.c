/* A copy reads its source at once. What goes to shared memory then waits as a Delivery, and what goes to global memory
 * is stored at once. To the race checker, the global side is an access of the thread that starts the copy, and the
 * shared side is an Event. */
#include "agent/sim/ops/bulk.h"

#include "agent/sim/check/events.h"
#include "agent/sim/check/global_race.h"
#include "agent/sim/check/race.h"
#include "agent/sim/ops/atomic.h"
#include "agent/sim/ops/delivery.h"
#include "agent/sim/ops/mbarrier.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/ops/tensor_map.h"
#include "agent/sim/stop.h"
#include "agent/sim/watcher.h"

#include <inttypes.h>

enum { MAX_OFFSETS = MAX_TENSOR_RANK - 2 };

/* The checker of global races finds what is stored at IN_DATA, as for any store. */
enum {
    IN_FAR = 0, /* the global address, the tensor map, or the source of a copy between blocks */
    IN_DATA = 2,
    IN_SHARED = IN_DATA + PIECE_BYTES / 4,
    IN_SIZE,
    IN_MBARRIER,
    IN_RANKS, /* of a multicast */
    IN_IS_IM2COL,
    IN_OFFSETS, /* of an im2col load, for each axis between the first and the last */
    IN_CORNER = IN_OFFSETS + MAX_OFFSETS,
};

/* One lane's copy. */
typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    Box box;
    unsigned piece_bytes;
    Access global; /* of the piece that is in turn */
} Copy;

static uint32_t input(const Copy *copy, unsigned index)
{
    return row_at(copy->warp, copy->op->in[index])->lane[copy->lane];
}

static uint32_t locate_shared(const Copy *copy, uint32_t address, bool writes, Window *window)
{
    return access_locate(copy->warp, copy->op, copy->lane,
                         &(Span){SPACE_SHARED, address, copy->piece_bytes, copy->piece_bytes, writes}, window);
}

static Box cut_plain(const Copy *copy)
{
    uint32_t size = input(copy, IN_SIZE), each = copy->piece_bytes, shared = input(copy, IN_SHARED);
    uint64_t far = wide_input(copy->warp, copy->op, IN_FAR, copy->lane);

    if (size % each)
        sim_fault(copy->warp, copy->op, copy->lane, FAULT_MISALIGNED,
                  "a bulk copy of %u bytes, which is no multiple of %u", size, each);

    Box box = {{.items = tensor_map_make_room(copy->warp, copy->op, copy->lane, size / each)},
               .type = copy->op->form->types[0]};
    for (uint32_t at = 0; at < size; at += each)
        box.pieces.items[box.pieces.count++] = (Piece){far + at, shared + at, each};
    return box;
}

static void begin_copy(Copy *copy, Warp *warp, const Op *op, unsigned lane)
{
    *copy = (Copy){.warp = warp, .op = op, .lane = lane, .piece_bytes = op->memory.size};
    copy->global.lanes = lane_bit(lane);

    TensorCopy tensor = {.map = wide_input(warp, op, IN_FAR, lane),
                         .shared = input(copy, IN_SHARED),
                         .rank = op->in_count - IN_CORNER,
                         .stores = op->form->space == SPACE_GLOBAL,
                         .is_im2col = input(copy, IN_IS_IM2COL)};
    for (unsigned i = 0; i < MAX_OFFSETS; i++)
        tensor.offsets[i + 1] = (uint16_t)input(copy, IN_OFFSETS + i);
    for (unsigned i = 0; i < tensor.rank; i++)
        tensor.corner[i] = (int32_t)input(copy, IN_CORNER + i);
    copy->box = tensor.rank ? tensor_map_cut(warp, op, lane, &tensor) : cut_plain(copy);
}

static uint8_t *locate_global(Copy *copy, const Piece *piece, bool writes)
{
    Access *access = &copy->global;
    Span span = {SPACE_GLOBAL, piece->global, piece->valid, PIECE_BYTES, writes};

    access->positions.lane[copy->lane] = access_locate(copy->warp, copy->op, copy->lane, &span, &access->window);
    return access->window.bytes + access->positions.lane[copy->lane];
}

static void end_copy(const Copy *copy, bool exports)
{
    watcher_tell_transfer(
        copy->warp, copy->op,
        (Transfer){copy->box.pieces.items, copy->box.pieces.count, copy->global.window.region, exports});
}

static void leave_to_caller(Warp *warp, const Op *op, const Access *access, unsigned lane)
{
    (void)warp, (void)op, (void)access, (void)lane;
}

/* For the piece that was just located. `stored` is NULL for a load. */
static void check_global(Copy *copy, unsigned valid, const uint8_t *stored)
{
    Warp *warp = copy->warp;
    const Op *op = copy->op;
    Access *access = &copy->global;

    if (!warp->block->races || access->window.space != SPACE_GLOBAL)
        return;
    access->size = valid & -valid;
    for (unsigned at = 0; at < valid; at += access->size, access->positions.lane[copy->lane] += access->size) {
        for (unsigned word = 0; stored && word < access_words(access); word++)
            row_at(warp, op->in[IN_DATA + word])->lane[copy->lane] =
                access_read_word(stored + at + (size_t)4 * word, access->size);
        if (!stored)
            global_race_load(warp, op, access);
        else if (op->mode == MOD_UNKNOWN)
            global_race_store(warp, op, access);
        else
            global_race_atomic(warp, op, access, leave_to_caller);
    }
}

static void check_shared(const Copy *copy, const Window *window, uint32_t position, uint32_t event, bool writes)
{
    if (copy->warp->block->races)
        races_touch(&(Touch){copy->warp, copy->op, copy->lane, window, event, copy->op->memory.strength, writes},
                    &position, 1, copy->piece_bytes);
}

static void read_source(Copy *copy, const Delivery *delivery)
{
    Window window = {0};
    uint8_t *bytes = memset(delivery->bytes, 0, (size_t)delivery->pieces * delivery->piece_bytes);

    VEC_FOR_EACH (piece, copy->box.pieces) {
        if (copy->op->form->op != OP_CP) {
            for (unsigned word = 0; word < copy->piece_bytes / 4; word++)
                access_write_word(bytes + (size_t)4 * word, 4, input(copy, IN_DATA + word));
        } else if (copy->op->form->second_space != SPACE_GLOBAL) {
            uint32_t position = locate_shared(copy, (uint32_t)piece->global, false, &window);
            check_shared(copy, &window, position, delivery->event, false);
            memcpy(bytes, window.bytes + position, PIECE_BYTES);
        } else if (piece->valid) {
            memcpy(bytes, locate_global(copy, piece, false), piece->valid);
            check_global(copy, piece->valid, NULL);
        }
        tensor_map_finish_piece(&copy->box, piece->valid, bytes);
        bytes += copy->piece_bytes;
    }
}

/* `rank` is that of a block that a multicast reaches, or negative for the one that the addresses name. */
static void deliver(Copy *copy, int rank)
{
    Warp *warp = copy->warp;
    SimBlock *block = warp->block;
    uint32_t address = input(copy, IN_MBARRIER);
    Window window = {0};
    Mbarrier mbarrier = mbarrier_begin_copy(warp, copy->op, copy->lane,
                                            rank < 0 ? address : shared_address_in(block, address, (unsigned)rank));
    Delivery *delivery = delivery_add(mbarrier.block, (uint32_t)copy->box.pieces.count, copy->piece_bytes);

    delivery->op = copy->op;
    delivery->sender = block;
    delivery->mbarrier = mbarrier.position;
    delivery->target = &mbarrier.block->shared;
    if (block->races)
        delivery->event = events_begin(warp, copy->op, copy->lane, EVENT_DELIVERY,
                                       events_counter(mbarrier.block, EVENT_DELIVERY, mbarrier.position), NOT_YET);
    read_source(copy, delivery);
    for (size_t i = 0; i < delivery->pieces; i++) {
        address = copy->box.pieces.items[i].shared;
        delivery->positions[i] =
            locate_shared(copy, rank < 0 ? address : shared_address_in(block, address, (unsigned)rank), true, &window);
        if (window.block != mbarrier.block)
            sim_fault(warp, copy->op, copy->lane, FAULT_OUT_OF_BOUNDS,
                      "the copy goes to %s, and its mbarrier is in %s; they must be in one block",
                      sim_name_block(window.block).text, sim_name_block(mbarrier.block).text);
        check_shared(copy, &window, delivery->positions[i], delivery->event, true);
    }
}

static void run_delivery(Warp *warp, const Op *op)
{
    Copy copy;

    FOR_EACH_LANE (l, warp->active) {
        begin_copy(&copy, warp, op, l);
        if (copy.box.pieces.count)
            deliver(&copy, -1);
        end_copy(&copy, false);
    }
}

static void run_multicast(Warp *warp, const Op *op)
{
    Copy copy;

    FOR_EACH_LANE (l, warp->active) {
        begin_copy(&copy, warp, op, l);
        if (input(&copy, IN_RANKS) >> warp->block->cluster->size)
            sim_fault(warp, op, l, FAULT_OUT_OF_BOUNDS, "a multicast to the blocks 0x%x of a cluster of %u",
                      input(&copy, IN_RANKS), warp->block->cluster->size);
        FOR_EACH_LANE (rank, copy.box.pieces.count ? input(&copy, IN_RANKS) : 0)
            deliver(&copy, (int)rank);
        end_copy(&copy, false);
    }
}

/* A buffer that may hold padding takes any bytes. */
static void check_defined(const Copy *copy, const Window *window, uint32_t position, unsigned valid)
{
    const uint8_t *undefined = window->storage->undefined;

    if (!undefined || copy->warp->block->launch->sim->regions.items[copy->global.window.region].undefined)
        return;
    for (uint32_t at = position; at < position + valid; at++)
        if (undefined[at])
            sim_suspect(copy->warp, copy->op, copy->lane,
                        "byte %u of %s is undefined, and this copies it to global memory", at - window->start,
                        window->name);
}

static void export_piece(Copy *copy, const Piece *piece, uint32_t event, Window *window)
{
    uint32_t position = locate_shared(copy, piece->shared, false, window);
    const uint8_t *from = window->bytes + position;

    check_shared(copy, window, position, event, false);
    if (!piece->valid)
        return;

    uint8_t *to = locate_global(copy, piece, true);
    bool keeps_subnormals = copy->box.type == TYPE_F32 && !copy->box.flushes; /* as a `red` to shared memory does */
    check_defined(copy, window, position, piece->valid);
    check_global(copy, piece->valid, from);
    if (copy->op->mode != MOD_UNKNOWN)
        atomic_combine(copy->box.type, copy->op->mode, keeps_subnormals ? SPACE_SHARED : SPACE_GLOBAL, to, from,
                       piece->valid);
    else if (!copy->warp->block->races)
        memcpy(to, from, piece->valid);
}

static void run_export(Warp *warp, const Op *op)
{
    SimBlock *block = warp->block;
    Copy copy;

    FOR_EACH_LANE (l, warp->active) {
        Window window = {0};
        uint64_t counter = events_counter(block, EVENT_EXPORT, warp_thread(warp, l));
        uint32_t event =
            block->races ? events_begin(warp, op, l, EVENT_EXPORT, counter, (Time)warp->bulk_groups.lane[l]) : 0;
        begin_copy(&copy, warp, op, l);
        if (op->mode != MOD_UNKNOWN && !atomic_can_combine(copy.box.type, op->mode))
            sim_stop(warp, op, STATUS_UNSUPPORTED, "the simulator cannot run `%s` on elements of %s",
                     op->form->spelling, ptx_type_name(copy.box.type));
        VEC_FOR_EACH (piece, copy.box.pieces)
            export_piece(&copy, piece, event, &window);
        end_copy(&copy, true);
    }
}

static void run_commit(Warp *warp, const Op *op __attribute__((unused)))
{
    FOR_EACH_LANE (l, warp->active)
        warp->bulk_groups.lane[l]++;
}

static void run_wait(Warp *warp, const Op *op)
{
    FOR_EACH_LANE (l, warp->block->races ? warp->active : 0)
        if (warp->bulk_groups.lane[l] > op->number)
            events_learn(warp, lane_bit(l), events_counter(warp->block, EVENT_EXPORT, warp_thread(warp, l)),
                         (Time)(warp->bulk_groups.lane[l] - op->number));
}

/* An op's inputs. */
typedef struct {
    SimValue far, data[PIECE_BYTES / 4], shared, size, mbarrier, ranks, is_im2col, offsets[MAX_OFFSETS],
        corner[MAX_TENSOR_RANK];
    unsigned rank;
} Operands;

static SimValue decode_address(Decoder *d, const PtxOperand *operand)
{
    Place place = memory_decode_place(d, operand, SPACE_GLOBAL, 1);
    SimValue address = decode_temporary(d, 64);

    decode_as(d, "add.u64", address, (SimValue){place.base.low, place.base.high, 64},
              decode_constant(d, (uint64_t)place.use.offset, 64));
    return address;
}

/* [map, {x, y...}] */
static void decode_tensor(Decoder *d, const PtxOperand *operand, Operands *operands)
{
    static const char *const ranks[MAX_TENSOR_RANK] = {"1d", "2d", "3d", "4d", "5d"};
    unsigned count;

    decode_take_word(d, "tile");
    if (!decode_require(d, operand->kind == OPERAND_TEXTURE && operand->count == 2))
        return;

    const PtxOperand *corner = decode_elements(&operand->items[1], &count);
    if (!decode_require(d, count && count <= MAX_TENSOR_RANK && decode_take_word(d, ranks[count - 1])))
        return;
    operands->far = decode_address(d, &(PtxOperand){.kind = OPERAND_ADDRESS, .count = 1, .items = operand->items});
    for (operands->rank = 0; operands->rank < count; operands->rank++)
        operands->corner[operands->rank] = decode_source(d, &corner[operands->rank], TYPE_S32);
}

static void decode_offsets(Decoder *d, const PtxOperand *operand, Operands *operands)
{
    unsigned count;
    const PtxOperand *offsets = decode_elements(operand, &count);

    for (unsigned i = 0; i < count && decode_require(d, count + 2 == operands->rank); i++)
        operands->offsets[i] = decode_source(d, &offsets[i], TYPE_B16);
}

static Operands blank_operands(Decoder *d)
{
    SimValue zero = decode_constant(d, 0, 32);

    return (Operands){zero, {zero, zero, zero, zero}, zero, zero, zero, zero, zero, {zero, zero, zero}, {{0}}, 0};
}

static PtxModifier decode_reduction(Decoder *d)
{
    PtxModifier mode = decode_choice(d, MOD_ADD, MOD_AND, MOD_OR, MOD_XOR, MOD_INC, MOD_DEC, MOD_MIN, MOD_MAX);

    decode_take(d, MOD_NOFTZ);
    decode_require(d,
                   mode != MOD_UNKNOWN && (ptx_has(d->form, MOD_TENSOR) ? d->form->space == SPACE_GLOBAL
                                                                        : atomic_can_combine(d->form->types[0], mode)));
    return mode;
}

static void add_op(Decoder *d, Handler handler, const Operands *operands, PtxModifier mode, unsigned piece_bytes)
{
    Place place = {operands->far,
                   {.lanes = ALL_LANES,
                    .space = SPACE_GLOBAL,
                    .size = piece_bytes,
                    .strength = mode == MOD_UNKNOWN ? ACCESS_PLAIN : ACCESS_STRONG}};
    const SimValue rest[] = {operands->shared,    operands->size,       operands->mbarrier,   operands->ranks,
                             operands->is_im2col, operands->offsets[0], operands->offsets[1], operands->offsets[2]};
    Op *op = memory_bind(d, decode_op(d, handler), &place, false);

    for (unsigned i = 0; i < COUNT_OF(operands->data); i++)
        op_read(op, decode_word(d, operands->data[i].low));
    for (unsigned i = 0; i < COUNT_OF(rest); i++)
        op_read(op, decode_word(d, rest[i].low));
    for (unsigned i = 0; i < operands->rank; i++)
        op_read(op, operands->corner[i]);
    op->mode = mode;
    op->control_inputs |= 1 << IN_SHARED | 1 << IN_SIZE;
}

static void decode_copy(Decoder *d)
{
    bool exports = d->form->space == SPACE_GLOBAL, is_tensor = decode_take(d, MOD_TENSOR);
    bool multicasts = !exports && decode_take_word(d, "multicast::cluster");
    PtxModifier mode = decode_take_word(d, "reduce") ? decode_reduction(d) : MOD_UNKNOWN;
    Operands operands = blank_operands(d);
    unsigned next = 2;

    decode_take(d, MOD_CACHE_HINT);
    decode_require(d, decode_take_word(d, exports ? "bulk_group" : "mbarrier::complete_tx::bytes"));
    decode_require(d, !is_tensor || exports || d->form->second_space == SPACE_GLOBAL);
    operands.shared = decode_address(d, decode_operand(d, exports));
    if (is_tensor) {
        decode_tensor(d, decode_operand(d, !exports), &operands);
    } else {
        operands.far = decode_address(d, decode_operand(d, !exports));
        operands.size = decode_input(d, next++, TYPE_U32);
    }
    if (!exports)
        operands.mbarrier = decode_address(d, decode_operand(d, next++));
    if (is_tensor && decode_take_word(d, exports ? "im2col_no_offs" : "im2col")) {
        operands.is_im2col = decode_constant(d, 1, 32);
        if (!exports)
            decode_offsets(d, decode_operand(d, next++), &operands);
    }
    if (multicasts)
        operands.ranks = decode_input(d, next, TYPE_B16);
    for (unsigned i = 0; exports && i < COUNT_OF(operands.data); i++)
        decode_move(d, operands.data[i] = decode_temporary(d, 32), decode_constant(d, 0, 32));
    add_op(d, exports ? run_export : multicasts ? run_multicast : run_delivery, &operands, mode, PIECE_BYTES);
}

void bulk_decode(Decoder *d)
{
    if (decode_take_word(d, "prefetch")) {
        d->taken = (uint32_t)low_bits(d->form->modifier_count);
    } else if (decode_take(d, MOD_COMMIT_GROUP)) {
        decode_op(d, run_commit);
    } else if (decode_take(d, MOD_WAIT_GROUP)) {
        decode_take_word(d, "read");
        if (decode_require(d, decode_operand(d, 0)->kind == OPERAND_INTEGER))
            decode_op(d, run_wait)->number = decode_operand(d, 0)->bits;
    } else {
        decode_copy(d);
    }
}

void bulk_decode_value(Decoder *d)
{
    unsigned size = ptx_type_bits(d->form->types[0]) / 8 * d->form->vector;
    PtxModifier mode = d->form->op == OP_RED ? decode_reduction(d) : MOD_UNKNOWN;
    Operands operands = blank_operands(d);

    decode_ignore(d, MOD_ASYNC, MOD_WEAK, MOD_RELAXED, MOD_CLUSTER);
    if (!decode_require(d, decode_take_word(d, "mbarrier::complete_tx::bytes") && size >= 4 && size <= PIECE_BYTES))
        return;
    operands.shared = decode_address(d, decode_operand(d, 0));
    memory_decode_data(d, decode_operand(d, 1), d->form->types[0], size, operands.data);
    operands.mbarrier = decode_address(d, decode_operand(d, 2));
    operands.size = decode_constant(d, size, 32);
    add_op(d, run_delivery, &operands, mode, size);
}
