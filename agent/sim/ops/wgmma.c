/* wgmma: the four warps of a warpgroup each compute 16 rows of a product, with B and perhaps A in shared memory.
 *
 * A warp computes its rows when it reaches the instruction. The checkers know that the tiles and the sums are in use
 * until a wait. The warps meet when they commit, since one warp's wait stands for the whole group's. */
#include "agent/sim/check/events.h"
#include "agent/sim/check/race.h"
#include "agent/sim/check/sums.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/mma.h"
#include "agent/sim/ops/tensor_core.h"
#include "agent/sim/ops/tensor_map.h"
#include "agent/sim/stop.h"
#include "agent/sim/warp.h"

#include <inttypes.h>

enum { ROWS = 16, MAX_COLUMNS = 256, LINE_BYTES = 32 /* along k */, A_WORDS = 4 };
enum { SLICE = 32 /* columns that are computed together */, CORE_LINES = 8 };
enum { IN_B = 0, IN_KEEPS_SUMS = 2, IN_A, IN_PLACES = IN_A + A_WORDS, IN_SUMS };

typedef struct {
    PtxType type;
    bool negated, is_transposed;
} Factor;

struct GroupProduct {
    Factor a, b;
    PtxType sum;
    unsigned columns;
    unsigned depth; /* the elements in a row of A, as it is stored; 1-bit ones count by the byte */
    bool a_is_in_registers, counts_bits;
    bool is_sparse;    /* B is then twice as deep, and each element of A has a place along it */
    unsigned selector; /* which lanes have those places */
};

/* A matrix descriptor, taken apart. A line is a row of A or a column of B. */
typedef struct {
    uint32_t start, leading, stride;
    unsigned swizzle, base_offset;
    Window window;
} Tile;

/* One warp's product. */
typedef struct {
    Warp *warp;
    const Op *op;
    const GroupProduct *product;
    uint32_t event;
    SimOrigin spoiled_rows[ROWS], spoiled_columns[SLICE];
} Work;

/* The array that a descriptor's few bits of address lie in; see SharedArray. */
static uint32_t full_address(const SimRun *launch, uint32_t address)
{
    const SharedArray *found = &launch->program->shared.items[SHARED_DYNAMIC];

    VEC_FOR_EACH (array, launch->program->shared)
        if (address - (array->address & low_bits(DESCRIPTOR_BITS)) < array->size)
            found = array;
    return (found->address & ~(uint32_t)low_bits(DESCRIPTOR_BITS)) | address;
}

static Tile read_descriptor(const Work *work, unsigned input)
{
    static const unsigned swizzles[] = {0, 128, 64, 32};
    const uint64_t field = low_bits(DESCRIPTOR_BITS - 4), unmasked = 1 << 15;
    uint64_t bits = wide_input(work->warp, work->op, input, 0);

    if (bits & unmasked)
        sim_stop(work->warp, work->op, STATUS_UNSUPPORTED,
                 "the simulator cannot use the matrix descriptor 0x%016" PRIx64
                 ", whose address was not masked with 0x3ffff",
                 bits);
    return (Tile){.start = full_address(work->warp->block->launch, (uint32_t)(bits & field) << 4),
                  .leading = (uint32_t)(bits >> 16 & field) << 4,
                  .stride = (uint32_t)(bits >> 32 & field) << 4,
                  .swizzle = swizzles[bits >> 62],
                  .base_offset = (unsigned)(bits >> 49 & 7) << 7};
}

/* The piece that starts at an element. It runs along k or, in a transposed tile of 16-bit elements, across lines. */
INLINE uint32_t piece_address(const Tile *tile, bool is_transposed, unsigned line, unsigned k, unsigned element_bytes)
{
    unsigned span = tile->swizzle, along = k * element_bytes, across = line * element_bytes, offset;

    if (!is_transposed && span)
        offset =
            line / CORE_LINES * tile->stride + line % CORE_LINES * span + along % span + along / span * tile->leading;
    else if (!is_transposed)
        offset =
            line / CORE_LINES * tile->stride + line % CORE_LINES * PIECE_BYTES + along / PIECE_BYTES * tile->leading;
    else if (span)
        offset = across / span * tile->leading + across % span + k / CORE_LINES * tile->stride + k % CORE_LINES * span;
    else
        offset = across / PIECE_BYTES * tile->stride + k / CORE_LINES * tile->leading + k % CORE_LINES * PIECE_BYTES;
    return swizzled(tile->start + offset - tile->base_offset, span) + tile->base_offset;
}

INLINE void set_element(Matrix *matrix, unsigned at, PtxType type, bool negated, uint32_t raw)
{
    double value = element_value(type, 8, raw);

    matrix_set(matrix, at, negated ? -value : value, least_exponent(type));
}

/* Where a factor's lines go in its matrix. */
typedef struct {
    unsigned first, count, depth;
    unsigned line_step, k_step;
    SimOrigin *spoiled; /* for each line */
} Lines;

static void note_undefined(const Work *work, const Tile *tile, uint32_t position, bool is_transposed,
                           SimOrigin *spoiled)
{
    for (unsigned at = 0; at < PIECE_BYTES; at++)
        if (tile->window.storage->undefined[position + at])
            spoiled[is_transposed ? at / 2 : 0] =
                taint_origin(work->warp, work->op, FROM_SHARED, tile->window.low + position + at - tile->window.start);
}

/* `type` is the factor's, as a constant where that pays. */
INLINE void read_lines(const Work *work, Tile *tile, const Factor *factor, PtxType type, Lines lines, Matrix *matrix)
{
    static const uint8_t defined[PIECE_BYTES];
    unsigned each = LINE_BYTES / work->product->depth, together = PIECE_BYTES / each, count = 0;
    bool across = factor->is_transposed;
    uint32_t positions[SLICE * LINE_BYTES / PIECE_BYTES];

    matrix->finite = true;
    for (unsigned line = 0; line < lines.count; line += across ? together : 1) {
        for (unsigned k = 0; k < lines.depth; k += across ? 1 : together) {
            Span span = {SPACE_SHARED, piece_address(tile, across, lines.first + line, k, each), PIECE_BYTES,
                         PIECE_BYTES, false};
            uint32_t position = positions[count++] = access_locate(work->warp, work->op, 0, &span, &tile->window);
            const uint8_t *undefined = tile->window.storage->undefined;
            for (size_t i = 0, at = line * lines.line_step + k * lines.k_step; i < together; i++)
                set_element(matrix, (unsigned)(at + i * (across ? lines.line_step : lines.k_step)), type,
                            factor->negated, access_read_word(tile->window.bytes + position + i * each, each));
            if (undefined && memcmp(undefined + position, defined, PIECE_BYTES) != 0)
                note_undefined(work, tile, position, across, lines.spoiled + line);
        }
    }
    if (work->warp->block->races)
        races_touch(&(Touch){work->warp, work->op, 0, &tile->window, work->event, ACCESS_PLAIN, false}, positions,
                    count, PIECE_BYTES);
}

INLINE void read_tile(const Work *work, Tile *tile, const Factor *factor, Lines lines, Matrix *matrix)
{
    if (factor->type == TYPE_F16)
        read_lines(work, tile, factor, TYPE_F16, lines, matrix);
    else
        read_lines(work, tile, factor, factor->type, lines, matrix);
}

static void read_registers(Work *work, Matrix *matrix)
{
    const GroupProduct *product = work->product;
    unsigned bits = 8 * LINE_BYTES / product->depth;
    Fragment fragment = {.role = MOD_A, .shape = {ROWS, TILE, product->depth}, .bits = bits};

    matrix->finite = true;
    for (unsigned bit = 0; bit < 32 * A_WORDS; bit += bits) {
        Ref ref = work->op->in[IN_A + bit / 32];
        const Taint *taint = taint_of(work->warp, ref);
        for (unsigned l = 0; l < LANES; l++) {
            Coordinates place = fragment_place(&fragment, l, bit / bits);
            set_element(matrix, place.row * product->depth + place.column, product->a.type, product->a.negated,
                        row_at(work->warp, ref)->lane[l] >> bit % 32);
            if (taint && taint->bits.lane[l] >> bit % 32 & low_bits(bits))
                work->spoiled_rows[place.row] = taint->origins[l];
        }
    }
}

/* A lane has two neighbouring sums in each of two rows, for every eight columns. */
INLINE Coordinates sum_place(unsigned lane, unsigned element)
{
    return (Coordinates){lane / 4 + element / 2 % 2 * 8, element / 4 * TILE + lane % 4 * 2 + element % 2};
}

/* Moves the sums of `width` columns from `first` on between the registers and the matrix. */
INLINE void move_sums(const Work *work, unsigned first, unsigned width, Matrix *matrix, bool to_registers)
{
    const Op *op = work->op;
    PtxType type = work->product->sum;
    unsigned bits = ptx_type_bits(type);

    for (unsigned element = 0; element < width / 2; element++) {
        unsigned bit = (first / 2 + element) * bits;
        Row *row = row_at(work->warp, op->out[bit / 32]);
        for (unsigned l = 0; l < LANES; l++) {
            Coordinates place = sum_place(l, element);
            double *sum = &matrix->values[place.row * width + place.column];
            if (to_registers)
                row->lane[l] = (bit % 32 ? row->lane[l] : 0) | (uint32_t)result_bits(op->form, type, *sum) << bit % 32;
            else
                *sum = element_value(type, bits, row->lane[l] >> bit % 32);
        }
    }
}

/* Sums that are undefined stay so after the wait. The others are only in flight. */
static void mark_sums(const Work *work, unsigned first, unsigned width, bool keeps_sums)
{
    Warp *warp = work->warp;
    unsigned each = 32 / ptx_type_bits(work->product->sum);
    SimOrigin in_flight = taint_origin(warp, work->op, FROM_PRODUCT, warp->product_groups);

    for (unsigned element = 0; element < width / 2; element += each) {
        Ref ref = work->op->out[(first / 2 + element) / each];
        const Taint *old = keeps_sums ? taint_of(warp, ref) : NULL;
        Taint taint;
        for (unsigned l = 0; l < LANES; l++) {
            Coordinates place = sum_place(l, element);
            SimOrigin origin = old && old->bits.lane[l] && !sums_are_origin(old->origins[l]) ? old->origins[l] : 0;
            origin = MAX(MAX(origin, work->spoiled_rows[place.row]),
                         MAX(work->spoiled_columns[place.column], work->spoiled_columns[place.column + each - 1]));
            taint.bits.lane[l] = UINT32_MAX;
            taint.origins[l] = origin ? origin : in_flight;
        }
        taint_assign(warp, ref, ALL_LANES, &taint);
    }
}

/* Where an element of a sparse A lies along B. Two bits choose among four places: of bytes for 8-bit types, and else of
 * 16-bit halves. */
static unsigned sparse_place(const Work *work, unsigned row, unsigned k, SimOrigin *spoiled)
{
    const GroupProduct *product = work->product;
    bool of_bytes = product->depth == LINE_BYTES;
    unsigned halves = of_bytes ? 1 : LINE_BYTES / 2 / product->depth, unit = k * halves;
    unsigned lane = row % 8 * 4 + (of_bytes ? unit / 16 * 2 + row / 8 : product->selector * 2 + unit / 8);
    unsigned bit = 2 * (of_bytes ? unit % 16 : row / 8 * 8 + unit % 8);
    const Taint *taint = taint_of(work->warp, work->op->in[IN_PLACES]);

    if (taint && taint->bits.lane[lane] >> bit & 3)
        *spoiled = taint->origins[lane];
    return (unit / 2 * 4 + (row_at(work->warp, work->op->in[IN_PLACES])->lane[lane] >> bit & 3)) / halves;
}

static void count_common_bits(Shape shape, const Matrix *a, const Matrix *b, Matrix *sums)
{
    for (unsigned at = 0; at < shape.m * shape.n; at++)
        for (unsigned k = 0; k < shape.k; k++)
            sums->values[at] += __builtin_popcount((unsigned)a->values[at / shape.n * shape.k + k] &
                                                   (unsigned)b->values[k * shape.n + at % shape.n]);
}

INLINE void multiply(const GroupProduct *product, Shape shape, const Matrix *a, const Matrix *b, Matrix *sums)
{
    if (product->counts_bits)
        count_common_bits(shape, a, b, sums);
    else if (product->sum == TYPE_S32)
        multiply_in_order(shape, a, b, sums);
    else
        multiply_floats((Adder){shape, shape.k, product->sum, product->sum, shape.k == LINE_BYTES}, a, b, sums);
}

static void copy_elements(Matrix *to, unsigned to_at, const Matrix *from, unsigned from_at, unsigned count)
{
    memcpy(to->values + to_at, from->values + from_at, count * sizeof *to->values);
    memcpy(to->exponents + to_at, from->exponents + from_at, count * sizeof *to->exponents);
    to->finite = from->finite;
}

/* Each row is a dense product with the rows of B that it picks. */
INLINE void multiply_sparse(Work *work, Shape shape, const Matrix *a, const Matrix *b, Matrix *sums)
{
    Matrix row_of_a, picked, row_of_sums;

    for (unsigned row = 0; row < shape.m; row++) {
        double *own = sums->values + (size_t)row * shape.n;

        copy_elements(&row_of_a, 0, a, row * shape.k, shape.k);
        for (unsigned k = 0; k < shape.k; k++)
            copy_elements(&picked, k * shape.n, b, sparse_place(work, row, k, &work->spoiled_rows[row]) * shape.n,
                          shape.n);
        memcpy(row_of_sums.values, own, shape.n * sizeof *own);
        multiply(work->product, (Shape){1, shape.n, shape.k}, &row_of_a, &picked, &row_of_sums);
        memcpy(own, row_of_sums.values, shape.n * sizeof *own);
    }
}

static uint64_t group_counter(const Warp *warp)
{
    return events_counter(warp->block, EVENT_PRODUCT, warp->index / GROUP_WARPS);
}

VECTOR_HANDLER(product)
{
    const GroupProduct *product = op->group_product;
    Work work = {.warp = warp, .op = op, .product = product};
    bool keeps_sums = row_at(warp, op->in[IN_KEEPS_SUMS])->lane[0], is_checked = warp->block->races;
    Matrix a, b, sums;

    mma_require_warp(warp, op);
    if (warp->block->launch->watcher)
        return;
    if (is_checked)
        work.event = events_begin(warp, op, 0, EVENT_PRODUCT, group_counter(warp), (Time)warp->product_groups);
    if (product->a_is_in_registers) {
        read_registers(&work, &a);
    } else {
        Tile tile = read_descriptor(&work, IN_A);
        read_tile(&work, &tile, &product->a,
                  (Lines){warp->index % GROUP_WARPS * ROWS, ROWS, product->depth, product->depth, 1, work.spoiled_rows},
                  &a);
    }

    Tile tile = read_descriptor(&work, IN_B);
    for (unsigned first = 0, width = 0; first < product->columns; first += width) {
        width = MIN(product->columns - first, (unsigned)SLICE >> product->is_sparse);
        Shape shape = {ROWS, width, product->depth};
        memset(work.spoiled_columns, 0, sizeof work.spoiled_columns);
        read_tile(&work, &tile, &product->b,
                  (Lines){first, width, product->depth << product->is_sparse, 1, width, work.spoiled_columns}, &b);
        if (keeps_sums)
            move_sums(&work, first, width, &sums, false);
        else
            memset(sums.values, 0, sizeof sums.values);
        if (product->is_sparse)
            multiply_sparse(&work, shape, &a, &b, &sums);
        else
            multiply(product, shape, &a, &b, &sums);
        move_sums(&work, first, width, &sums, true);
        if (is_checked)
            mark_sums(&work, first, width, keeps_sums);
    }
}

static void run_commit(Warp *warp, const Op *op)
{
    SimBlock *block = warp->block;
    uint32_t group = (uint32_t)low_bits(GROUP_WARPS) << warp->index / GROUP_WARPS * GROUP_WARPS;

    mma_require_warp(warp, op);
    if (group >> (block->launch->warps - 1) > 1)
        sim_fault(warp, op, 0, FAULT_DIVERGENT_BARRIER,
                  "`%s` needs a warpgroup of %d warps, and the block ends before this one does", op->form->spelling,
                  GROUP_WARPS);
    warp->product_groups++;
    block->committing_warps |= lane_bit(warp->index);
    warp_wait(warp, op);
    if ((block->committing_warps & group) != group)
        return;
    block->committing_warps &= ~group;
    FOR_EACH_LANE (w, group)
        block->warps[w].waiting = 0;
}

static void run_wait(Warp *warp, const Op *op)
{
    if (!warp->block->races || warp->product_groups <= op->number)
        return;

    uint32_t complete = warp->product_groups - (uint32_t)op->number;
    events_learn(warp, warp->active, group_counter(warp), (Time)complete);
    sums_complete(warp, complete);
}

/* Whether the next operand, an immediate, is `set` and not `clear`. */
static bool decode_switch(Decoder *d, unsigned *next, int64_t set, int64_t clear)
{
    const PtxOperand *operand = decode_operand(d, (*next)++);

    return decode_require(d, operand->kind == OPERAND_INTEGER &&
                                 ((int64_t)operand->bits == set || (int64_t)operand->bits == clear)) &&
           (int64_t)operand->bits == set;
}

static bool types_suit(const GroupProduct *product)
{
    PtxType a = product->a.type, b = product->b.type;

    if (type_among(a, TYPE_S8, TYPE_U8))
        return type_among(b, TYPE_S8, TYPE_U8) && product->sum == TYPE_S32;
    if (type_among(a, TYPE_E4M3, TYPE_E5M2))
        return type_among(b, TYPE_E4M3, TYPE_E5M2) && type_among(product->sum, TYPE_F16, TYPE_F32);
    return a == b && type_among(a, TYPE_F16, TYPE_BF16, TYPE_TF32) &&
           (product->sum == TYPE_F32 || (product->sum == TYPE_F16 && a == TYPE_F16));
}

/* The operands from the third on are B, then for a sparse product its places and their selector, and then this one. */
static unsigned operand_keeps_sums(const GroupProduct *product)
{
    return product->is_sparse ? 5 : 3;
}

static GroupProduct *decode_form(Decoder *d)
{
    GroupProduct *product = ARENA_NEW(d->program->arena, GroupProduct);
    Shape shape = fragment_read_shape(d);
    bool is_sparse = decode_take(d, MOD_SP), counts_bits = d->form->types[1] == TYPE_B1;
    unsigned bits = ptx_type_bits(d->form->types[1]), next = 4;

    *product = (GroupProduct){.a.type = counts_bits ? TYPE_U8 : d->form->types[1],
                              .b.type = counts_bits ? TYPE_U8 : d->form->types[2],
                              .sum = d->form->types[0],
                              .columns = shape.n,
                              .depth = 8 * LINE_BYTES / MAX(bits, 8),
                              .a_is_in_registers = decode_operand(d, 1)->kind == OPERAND_VECTOR,
                              .counts_bits = counts_bits,
                              .is_sparse = is_sparse};
    decode_require(d, types_suit(product) && shape.m == GROUP_WARPS * ROWS && shape.n && shape.n <= MAX_COLUMNS &&
                          shape.n % TILE == 0 && (uint64_t)shape.k * bits == (uint64_t)8 * LINE_BYTES << is_sparse);
    decode_require(d, !counts_bits || (decode_take(d, MOD_AND) && decode_take(d, MOD_POPC)));
    product->selector = is_sparse && decode_switch(d, &next, bits > 8, 0) && bits > 8;
    next = operand_keeps_sums(product) + 1;
    if (product->sum == TYPE_S32) {
        decode_take(d, MOD_SATFINITE);
    } else {
        product->a.negated = decode_switch(d, &next, -1, 1);
        product->b.negated = decode_switch(d, &next, -1, 1);
    }
    product->a.is_transposed = bits == 16 && !product->a_is_in_registers && decode_switch(d, &next, 1, 0);
    product->b.is_transposed = bits == 16 && decode_switch(d, &next, 1, 0);
    decode_require(d, next == d->instr->operand_count);
    return product;
}

static void decode_product(Decoder *d)
{
    const GroupProduct *product = decode_form(d);
    unsigned sum_count, a_count;
    const PtxOperand *sums = decode_elements(decode_operand(d, 0), &sum_count);
    const PtxOperand *a = decode_elements(decode_operand(d, 1), &a_count);

    if (d->refused || !decode_require(d, sum_count * 64 == product->columns * ptx_type_bits(product->sum) &&
                                             a_count == (product->a_is_in_registers ? A_WORDS : 1)))
        return;

    Ref *in = ARENA_ARRAY(d->scratch, Ref, IN_SUMS + sum_count);
    SimValue b = decode_input(d, 2, TYPE_B64);
    in[IN_B] = b.low;
    in[IN_B + 1] = b.high;
    in[IN_KEEPS_SUMS] = decode_input(d, operand_keeps_sums(product), TYPE_PRED).low;
    in[IN_PLACES] = (product->is_sparse ? decode_input(d, 3, TYPE_B32) : b).low;
    for (unsigned i = 0; i < A_WORDS; i++) {
        SimValue value = decode_source(d, &a[i % a_count], product->a_is_in_registers ? TYPE_B32 : TYPE_B64);
        in[IN_A + i] = product->a_is_in_registers || i == 0 ? value.low : value.high;
    }
    for (unsigned i = 0; i < sum_count && decode_require(d, sums[i].kind == OPERAND_REGISTER); i++)
        in[IN_SUMS + i] = decode_result(d, &sums[i], TYPE_B32).low;
    collective_decode_meeting(d, false);

    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(product));
    op->in = in;
    op->in_count = (uint8_t)(IN_SUMS + sum_count);
    op->out = in + IN_SUMS;
    op->out_count = (uint8_t)sum_count;
    op->group_product = product;
    op->taint = TAINT_HANDLED;
    op->control_inputs = (uint8_t)low_bits(product->a_is_in_registers ? IN_A : IN_PLACES);
}

void wgmma_decode(Decoder *d)
{
    decode_ignore(d, MOD_SYNC, MOD_ALIGNED);
    decode_require(d, d->program->has_descriptors);
    if (decode_take_word(d, "mma_async")) {
        decode_product(d);
        return;
    }
    collective_decode_meeting(d, false);
    if (decode_take(d, MOD_COMMIT_GROUP))
        decode_end_run(d, decode_op(d, run_commit));
    else if (!decode_take(d, MOD_WAIT_GROUP))
        decode_require(d, decode_take_word(d, "fence"));
    else if (decode_require(d, decode_operand(d, 0)->kind == OPERAND_INTEGER))
        decode_op(d, run_wait)->number = decode_operand(d, 0)->bits;
}
