/* mma.sync and wmma.mma: a product whose matrices all lie in the registers of one warp. */
#include "agent/sim/ops/mma.h"

#include "agent/sim/check/taint.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/tensor_core.h"
#include "agent/sim/stop.h"

enum { A, B, C, D, OPERANDS };
enum { BITS_PER_STEP = 256 };

struct MatrixProduct {
    const PtxForm *form;
    Fragment fragments[OPERANDS];
    uint16_t *places[OPERANDS]; /* by element and lane: the index in the row-major matrix */
    unsigned first_input[OPERANDS];
};

void mma_require_warp(Warp *warp, const Op *op)
{
    if (warp->active != ALL_LANES)
        sim_fault(warp, op, first_lane(warp->active), FAULT_DIVERGENT_BARRIER,
                  "`%s` needs all 32 lanes of the warp, and only 0x%08x are here", op->form->spelling, warp->active);
}

static bool is_fp8(PtxType type)
{
    return type == TYPE_E4M3 || type == TYPE_E5M2;
}

INLINE void gather(const Warp *warp, const Op *op, unsigned operand, Matrix *matrix)
{
    const Fragment *fragment = &op->product->fragments[operand];
    int32_t least = least_exponent(is_fp8(fragment->type) ? TYPE_F16 : fragment->type);

    matrix->finite = true;
    for (unsigned element = 0; element < fragment->elements; element++) {
        unsigned bit = element * fragment->bits, input = op->product->first_input[operand] + bit / 32;
        const uint16_t *places = op->product->places[operand] + element * LANES;
        const Row *low = row_at(warp, op->in[input]), *high = row_at(warp, op->in[input + (fragment->bits > 32)]);
        for (unsigned l = 0; l < LANES; l++) {
            double value = element_value(fragment->type, fragment->bits,
                                         (low->lane[l] | (uint64_t)high->lane[l] << 32) >> bit % 32);
            matrix_set(matrix, places[l], value, least);
        }
    }
}

/* An H100 has no mma of 8-bit floats. ptxas widens them to f16, makes two products from zero, and then adds C. */
INLINE void multiply_in_steps(const MatrixProduct *product, Matrix *matrices)
{
    const Fragment *a = &product->fragments[A];
    bool is_widened = is_fp8(a->type);
    Adder adder = {a->shape, MIN(a->shape.k, BITS_PER_STEP / a->bits), product->fragments[C].type,
                   product->fragments[D].type, false};
    unsigned count = is_widened ? a->shape.m * a->shape.n : 0;
    double addends[MAX_ELEMENTS];

    /* wmma takes tf32 through the half-depth instruction. */
    if (is_widened || (product->form->op == OP_WMMA && a->bits == 32))
        adder.depth /= 2;
    for (unsigned i = 0; i < count; i++) {
        addends[i] = matrices[C].values[i];
        matrices[C].values[i] = 0;
    }
    multiply_floats(adder, &matrices[A], &matrices[B], &matrices[C]);
    for (unsigned i = 0; i < count; i++)
        matrices[C].values[i] += addends[i];
}

/* From sm_80 on there is no tensor core for this shape, and ptxas writes it out in f32. */
static void multiply_in_quads(const MatrixProduct *product, Matrix *matrices)
{
    Shape shape = product->fragments[A].shape;

    for (unsigned i = 0; i < product->fragments[D].elements * LANES; i++) {
        unsigned at = product->places[D][i];
        float terms[4], c = (float)matrices[C].values[at];
        for (unsigned p = 0; p < COUNT_OF(terms); p++)
            terms[p] = (float)(matrices[A].values[at / shape.n * shape.k + p] *
                               matrices[B].values[p * shape.n + at % shape.n]);
        if (product->fragments[D].type == TYPE_F16)
            matrices[C].values[at] = c + (terms[0] + terms[1]) + (terms[2] + terms[3]);
        else
            matrices[C].values[at] = 0.0F + terms[0] + terms[1] + terms[2] + terms[3] + c;
    }
}

static void scatter(Warp *warp, const Op *op, const Matrix *matrix)
{
    const Fragment *fragment = &op->product->fragments[D];

    for (unsigned element = 0; element < fragment->elements; element++) {
        unsigned bit = element * fragment->bits;
        Row *low = row_at(warp, op->out[bit / 32]);
        for (unsigned l = 0; l < LANES; l++) {
            uint64_t bits =
                result_bits(op->form, fragment->type, matrix->values[op->product->places[D][element * LANES + l]]);
            low->lane[l] = (bit % 32 ? low->lane[l] : 0) | (uint32_t)bits << bit % 32;
            if (fragment->bits > 32)
                row_at(warp, op->out[bit / 32 + 1])->lane[l] = (uint32_t)(bits >> 32);
        }
    }
}

/* An undefined element of A spoils a row of the result, one of B a column, and one of C itself. */
static void find_spoiled(const Warp *warp, const Op *op, unsigned operand, SimOrigin *origins)
{
    const Fragment *fragment = &op->product->fragments[operand];

    for (unsigned element = 0; element < fragment->elements; element++) {
        unsigned bit = element * fragment->bits;
        const Taint *taint = taint_of(warp, op->in[op->product->first_input[operand] + bit / 32]);
        FOR_EACH_LANE (l, taint ? ALL_LANES : 0) {
            unsigned at = op->product->places[operand][element * LANES + l];
            if (taint->bits.lane[l] >> bit % 32 & low_bits(fragment->bits))
                origins[operand == A   ? at / fragment->shape.k
                        : operand == B ? at % fragment->shape.n
                                       : at] = taint->origins[l];
        }
    }
}

static void propagate_taint(Warp *warp, const Op *op)
{
    const Fragment *fragment = &op->product->fragments[D];
    SimOrigin rows[MAX_MATRIX_SIDE] = {0}, columns[MAX_MATRIX_SIDE] = {0}, own[MAX_ELEMENTS] = {0};

    find_spoiled(warp, op, A, rows);
    find_spoiled(warp, op, B, columns);
    find_spoiled(warp, op, C, own);
    for (unsigned word = 0; word < op->out_count; word++) {
        Taint taint = {.any = true};
        for (unsigned bit = 32 * word; bit < 32 * (word + 1); bit += fragment->bits) {
            for (unsigned l = 0; l < LANES; l++) {
                unsigned at = op->product->places[D][bit / fragment->bits * LANES + l];
                SimOrigin origin = MAX(own[at], MAX(rows[at / fragment->shape.n], columns[at % fragment->shape.n]));
                taint.bits.lane[l] |= origin ? (uint32_t)low_bits(fragment->bits) << bit % 32 : 0;
                taint.origins[l] = MAX(taint.origins[l], origin);
            }
        }
        taint_assign(warp, op->out[word], ALL_LANES, &taint);
    }
}

VECTOR_HANDLER(product)
{
    PtxType type = op->product->fragments[D].type;
    Matrix matrices[3];

    mma_require_warp(warp, op);
    if (warp->block->launch->watcher)
        return;
    if (warp->tainted)
        propagate_taint(warp, op);
    for (unsigned operand = A; operand <= C; operand++)
        gather(warp, op, operand, &matrices[operand]);
    if (op->product->fragments[A].in_quads)
        multiply_in_quads(op->product, matrices);
    else if (type == TYPE_F64 || type == TYPE_S32)
        multiply_in_order(op->product->fragments[A].shape, &matrices[A], &matrices[B], &matrices[C]);
    else
        multiply_in_steps(op->product, matrices);
    scatter(warp, op, &matrices[C]);
}

static const MatrixProduct *make_product(Decoder *d, const Fragment *fragments)
{
    VEC_FOR_EACH (known, d->products)
        if ((*known)->form == d->form)
            return *known;

    MatrixProduct *product = ARENA_NEW(d->program->arena, MatrixProduct);
    product->form = d->form;
    for (unsigned operand = A, input = 0; operand < OPERANDS; operand++) {
        const Fragment *fragment = &fragments[operand];
        unsigned columns = operand == A ? fragment->shape.k : fragment->shape.n;
        product->fragments[operand] = *fragment;
        product->first_input[operand] = input;
        input += fragment_words(fragment);
        product->places[operand] = ARENA_ARRAY(d->program->arena, uint16_t, fragment->elements * LANES);
        for (unsigned i = 0; i < fragment->elements * LANES; i++) {
            Coordinates place = fragment_place(fragment, i % LANES, i / LANES);
            unsigned *k = operand == A ? &place.column : &place.row;
            /* The first of the two products has the low half of every register. */
            if (is_fp8(fragment->type))
                *k = *k % 4 / 2 * (fragment->shape.k / 2) + *k / 4 * 2 + *k % 2;
            product->places[operand][i] = (uint16_t)(place.row * columns + place.column);
        }
    }
    VEC_PUSH(d->scratch, d->products, product);
    return product;
}

static void check_types(Decoder *d, const Fragment *fragments)
{
    PtxType factor = fragments[A].type, sum = fragments[C].type, result = fragments[D].type;
    unsigned inputs = 0;

    if (ptx_type_class(factor) != CLASS_FLOAT)
        decode_require(d, fragments[B].bits == fragments[A].bits && fragments[A].bits <= 8 && sum == TYPE_S32 &&
                              result == sum);
    else if (is_fp8(factor))
        decode_require(d, is_fp8(fragments[B].type) && type_among(sum, TYPE_F16, TYPE_F32) && result == sum &&
                              fragments[A].shape.k <= 32 && d->sim->options.sm == 90);
    else if (factor == TYPE_F64)
        decode_require(d, fragments[B].type == factor && sum == factor && result == factor);
    else
        decode_require(d, fragments[B].type == factor && factor != TYPE_F32 && type_among(sum, TYPE_F16, TYPE_F32) &&
                              type_among(result, TYPE_F16, TYPE_F32));
    for (unsigned operand = A; operand <= C; operand++) {
        inputs += fragment_words(&fragments[operand]);
        decode_require(d, fragments[operand].elements * LANES <= MAX_ELEMENTS);
    }
    decode_require(d, inputs <= MAX_OP_INPUTS && fragment_words(&fragments[D]) <= MAX_OP_OUTPUTS);
}

/* The first layout named is A's, usually .row, and the second is B's, usually .col. */
static bool is_flipped(const PtxForm *form, unsigned operand)
{
    unsigned seen = 0;

    for (unsigned i = 0; i < form->modifier_count; i++)
        if ((form->modifiers[i] == MOD_ROW || form->modifiers[i] == MOD_COL) && seen++ == operand)
            return form->modifiers[i] == (operand == A ? MOD_COL : MOD_ROW);
    return false;
}

void mma_decode_product(Decoder *d, const PtxType types[4])
{
    Shape shape = fragment_decode_shape(d);
    Fragment fragments[OPERANDS];
    SimValue words[OPERANDS][MAX_FRAGMENT_WORDS];

    for (unsigned operand = A; operand < OPERANDS; operand++) {
        unsigned position = (operand + 1) % OPERANDS;
        PtxModifier role = operand == A ? MOD_A : operand == B ? MOD_B : MOD_C;
        fragments[operand] = shape.m == 8 && shape.k == 4 && types[1] == TYPE_F16
                                 ? fragment_in_quads(role, types[position], is_flipped(d->form, operand))
                                 : fragment_decode(d, role, shape, types[position]);
        fragment_decode_words(d, decode_operand(d, position), &fragments[operand], operand == D, words[operand]);
    }
    check_types(d, fragments);
    decode_ignore(d, MOD_SYNC, MOD_ALIGNED, MOD_ROW, MOD_COL, MOD_RN);
    if (types[0] == TYPE_S32)
        decode_take(d, MOD_SATFINITE);
    if (d->refused)
        return;
    collective_decode_meeting(d, false);

    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(product));
    op->product = make_product(d, fragments);
    op->taint = TAINT_HANDLED;
    for (unsigned operand = A; operand < OPERANDS; operand++)
        for (unsigned i = 0; i < fragment_words(&fragments[operand]); i++)
            (operand == D ? op_write : op_read)(op, words[operand][i]);
}

void mma_decode(Decoder *d)
{
    mma_decode_product(d, d->form->types);
}
