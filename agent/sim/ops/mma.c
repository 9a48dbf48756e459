/* A tensor core does not round as a chain of FMAs would. It aligns up to 256 bits' worth of exact products, and the
 * accumulator, to the largest exponent among them, drops what lies more than 25 bits below it, and adds the rest.
 * An f32 result is then truncated and an f16 one rounded. That is the H100's way, which other cards vary slightly. */
#include "agent/sim/ops/mma.h"

#include "agent/sim/check/taint.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"
#include "agent/sim/ops/rules.h"
#include "agent/sim/stop.h"

#include <math.h>

enum { A, B, C, D, OPERANDS };
enum { KEPT_BITS = 25, BITS_PER_STEP = 256, NO_EXPONENT = -400, LEAST_EXPONENT = -133, TILE = 8 };
enum { MAX_ELEMENTS = 1024 };

struct MatrixProduct {
    const PtxForm *form;
    Fragment fragments[OPERANDS];
    uint16_t *places[OPERANDS]; /* by element and lane: the index in the row-major matrix */
    unsigned first_input[OPERANDS];
};

typedef struct {
    double values[MAX_ELEMENTS];
    int32_t exponents[MAX_ELEMENTS];
    bool finite;
} Matrix;

void mma_require_warp(Warp *warp, const Op *op)
{
    if (warp->active != ALL_LANES)
        sim_fault(warp, op, first_lane(warp->active), FAULT_DIVERGENT_BARRIER,
                  "`%s` needs all 32 lanes of the warp, and only 0x%08x are here", op->form->spelling, warp->active);
}

/* A subnormal counts with the least exponent of its format. */
INLINE int32_t exponent_of(double value, int32_t least)
{
    return value == 0 ? NO_EXPONENT : MAX((int32_t)(double_bits(value) >> 52 & 0x7ff) - 1023, least);
}

static int32_t least_exponent(PtxType type)
{
    return type == TYPE_F16 ? -14 : -126;
}

INLINE double element_value(PtxType type, unsigned bits, uint64_t raw)
{
    switch (type) {
    case TYPE_F64:
        return as_double(raw);
    case TYPE_F32:
        return as_float((uint32_t)raw);
    case TYPE_TF32:
        return as_float((uint32_t)raw & 0xffffe000);
    case TYPE_BF16:
        return as_float((uint32_t)raw << 16);
    case TYPE_F16:
        return as_float(widen_half((uint32_t)raw));
    default:
        return (double)(int64_t)extend_bits(raw, bits, type != TYPE_U8 && type != TYPE_U4);
    }
}

INLINE void gather(const Warp *warp, const Op *op, unsigned operand, Matrix *matrix)
{
    const Fragment *fragment = &op->product->fragments[operand];
    int32_t least = least_exponent(fragment->type);

    matrix->finite = true;
    for (unsigned element = 0; element < fragment->elements; element++) {
        unsigned bit = element * fragment->bits, input = op->product->first_input[operand] + bit / 32;
        const uint16_t *places = op->product->places[operand] + element * LANES;
        const Row *low = row_at(warp, op->in[input]), *high = row_at(warp, op->in[input + (fragment->bits > 32)]);
        for (unsigned l = 0; l < LANES; l++) {
            double value = element_value(fragment->type, fragment->bits,
                                         (low->lane[l] | (uint64_t)high->lane[l] << 32) >> bit % 32);
            matrix->values[places[l]] = value;
            matrix->exponents[places[l]] = exponent_of(value, least);
            matrix->finite &= isfinite(value);
        }
    }
}

/* Whatever is too large here is not finite, and its sum is settled elsewhere. */
INLINE double whole_part(double value)
{
    return (int32_t)(fabs(value) < 0x1p30 ? value : 0);
}

/* One step for TILE neighbouring results, which come and go in `sums`. */
INLINE void add_aligned(const Matrix *a, const Matrix *b, unsigned at_a, unsigned at_b, unsigned n, unsigned depth,
                        double *sums, int32_t least)
{
    int32_t top[TILE];
    double scale[TILE], total[TILE];

    for (unsigned j = 0; j < TILE; j++)
        top[j] = MAX(exponent_of(sums[j], least), LEAST_EXPONENT);
    for (unsigned p = 0; p < depth; p++)
        for (size_t j = 0; j < TILE; j++)
            top[j] = MAX(top[j], a->exponents[at_a + p] + (b->exponents + at_b + p * n)[j]);
    for (unsigned j = 0; j < TILE; j++) {
        scale[j] = as_double((uint64_t)(1023 + KEPT_BITS - top[j]) << 52);
        total[j] = whole_part(sums[j] * scale[j]);
    }
    for (unsigned p = 0; p < depth; p++)
        for (size_t j = 0; j < TILE; j++)
            total[j] += whole_part(a->values[at_a + p] * (b->values + at_b + p * n)[j] * scale[j]);
    for (unsigned j = 0; j < TILE; j++)
        sums[j] = total[j] / scale[j];
}

INLINE double round_sum(PtxType type, double sum)
{
    const FloatFormat *format = format_of(type);

    if (type == TYPE_F32 && fabs(sum) >= 0x1p-126)
        return fabs(sum) >= 0x1p128 ? copysign(INFINITY, sum) : as_double(double_bits(sum) & ~low_bits(52 - 23));
    return format_value(format, format_round(format, sum, type == TYPE_F32 ? MOD_RZ : MOD_RN, false)) + 0.0;
}

INLINE void multiply_floats(const MatrixProduct *product, Matrix *matrices)
{
    const Matrix *a = &matrices[A], *b = &matrices[B];
    Shape shape = product->fragments[A].shape;
    unsigned bits = product->fragments[A].bits, depth = MIN(shape.k, BITS_PER_STEP / bits);

    /* wmma takes tf32 through the half-depth instruction. */
    if (product->form->op == OP_WMMA && bits == 32)
        depth /= 2;
    for (unsigned at = 0; at < shape.m * shape.n; at += TILE) {
        for (unsigned first = 0; first < shape.k; first += depth) {
            unsigned at_a = at / shape.n * shape.k + first, at_b = first * shape.n + at % shape.n;
            double *sums = &matrices[C].values[at], plain[TILE];
            memcpy(plain, sums, sizeof plain);
            for (unsigned i = 0; !(a->finite && b->finite) && i < depth * TILE; i++)
                plain[i % TILE] += a->values[at_a + i / TILE] * b->values[at_b + i / TILE * shape.n + i % TILE];
            add_aligned(a, b, at_a, at_b, shape.n, depth, sums, least_exponent(product->fragments[C].type));
            for (unsigned j = 0; j < TILE; j++)
                sums[j] = isfinite(plain[j]) ? round_sum(product->fragments[D].type, sums[j]) : plain[j];
        }
    }
}

/* f64 is a chain of FMAs, and integers are exact in a double. */
INLINE void multiply_in_order(Shape shape, Matrix *matrices)
{
    for (unsigned i = 0; i < shape.m; i++) {
        for (unsigned p = 0; p < shape.k; p++) {
            double a = matrices[A].values[i * shape.k + p], *sums = &matrices[C].values[i * shape.n];
            const double *b = &matrices[B].values[p * shape.n];
            for (unsigned j = 0; j < shape.n; j++)
                sums[j] = as_double(
                    result_64(fma(a, b[j], sums[j]), double_bits(b[j]), double_bits(sums[j]), double_bits(a)));
        }
    }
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

static uint64_t result_bits(const Op *op, double value)
{
    switch (op->product->fragments[D].type) {
    case TYPE_F64:
        return double_bits(value);
    case TYPE_F32:
        return result_32((float)value);
    case TYPE_F16:
        return narrow_half(float_bits((float)value));
    default:
        return (uint32_t)(int64_t)(ptx_has(op->form, MOD_SATFINITE) ? MAX(MIN(value, INT32_MAX), INT32_MIN) : value);
    }
}

static void scatter(Warp *warp, const Op *op, const Matrix *matrix)
{
    const Fragment *fragment = &op->product->fragments[D];

    for (unsigned element = 0; element < fragment->elements; element++) {
        unsigned bit = element * fragment->bits;
        Row *low = row_at(warp, op->out[bit / 32]);
        for (unsigned l = 0; l < LANES; l++) {
            uint64_t bits = result_bits(op, matrix->values[op->product->places[D][element * LANES + l]]);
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
    if (warp->tainted)
        propagate_taint(warp, op);
    for (unsigned operand = A; operand <= C; operand++)
        gather(warp, op, operand, &matrices[operand]);
    if (op->product->fragments[A].in_quads)
        multiply_in_quads(op->product, matrices);
    else if (type == TYPE_F64 || type == TYPE_S32)
        multiply_in_order(op->product->fragments[A].shape, matrices);
    else
        multiply_floats(op->product, matrices);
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
