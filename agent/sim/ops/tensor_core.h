/* A tensor core does not round as a chain of FMAs would. It aligns up to 256 bits' worth of exact products, and the
 * accumulator, to the largest exponent among them, drops what lies more than 25 bits below it, and adds the rest.
 * An f32 result is then truncated and an f16 one rounded. That is the H100's way, which other cards vary slightly.
 * A wgmma of 8-bit floats is coarser: it keeps 13 bits below the largest exponent, in the sum and in the result. */
#ifndef AGENT_SIM_OPS_TENSOR_CORE_H
#define AGENT_SIM_OPS_TENSOR_CORE_H

#include "agent/sim/ops/format.h"
#include "agent/sim/ops/fragment.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

enum { KEPT_BITS = 25, COARSE_BITS = 13, NO_EXPONENT = -400, LEAST_EXPONENT = -133, TILE = 8 };
enum { MAX_ELEMENTS = 1024 };

typedef struct {
    double values[MAX_ELEMENTS];
    int32_t exponents[MAX_ELEMENTS];
    bool finite;
} Matrix;

typedef struct {
    Shape shape;
    unsigned depth; /* how many products it adds in one step */
    PtxType sum, result;
    bool is_coarse;
} Adder;

/* A subnormal counts with the least exponent of its format. */
INLINE int32_t exponent_of(double value, int32_t least)
{
    return value == 0 ? NO_EXPONENT : MAX((int32_t)(double_bits(value) >> 52 & 0x7ff) - 1023, least);
}

INLINE int32_t least_exponent(PtxType type)
{
    return type == TYPE_F16 || type == TYPE_E5M2 ? -14 : type == TYPE_E4M3 ? -6 : -126;
}

INLINE void matrix_set(Matrix *matrix, unsigned at, double value, int32_t least)
{
    matrix->values[at] = value;
    matrix->exponents[at] = exponent_of(value, least);
    matrix->finite &= isfinite(value);
}

/* `bits` matters only for integers. */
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
    case TYPE_E4M3:
    case TYPE_E5M2:
        return format_value(format_of(type), raw);
    default:
        return (double)(int64_t)extend_bits(raw, bits, type != TYPE_U8 && type != TYPE_U4);
    }
}

/* Whatever is too large here is not finite, and its sum is settled elsewhere. */
INLINE double whole_part(double value)
{
    return (int32_t)(fabs(value) < 0x1p30 ? value : 0);
}

/* One step for TILE neighbouring results, which come and go in `sums`. */
INLINE void add_aligned(const Matrix *a, const Matrix *b, unsigned at_a, unsigned at_b, unsigned n, unsigned depth,
                        double *sums, int32_t least, int kept_bits)
{
    int32_t top[TILE];
    double scale[TILE], total[TILE];

    for (unsigned j = 0; j < TILE; j++)
        top[j] = MAX(exponent_of(sums[j], least), LEAST_EXPONENT);
    for (unsigned p = 0; p < depth; p++)
        for (size_t j = 0; j < TILE; j++)
            top[j] = MAX(top[j], a->exponents[at_a + p] + (b->exponents + at_b + p * n)[j]);
    for (unsigned j = 0; j < TILE; j++) {
        scale[j] = as_double((uint64_t)(1023 + kept_bits - top[j]) << 52);
        total[j] = whole_part(sums[j] * scale[j]);
    }
    for (unsigned p = 0; p < depth; p++)
        for (size_t j = 0; j < TILE; j++)
            total[j] += whole_part(a->values[at_a + p] * (b->values + at_b + p * n)[j] * scale[j]);
    for (unsigned j = 0; j < TILE; j++)
        sums[j] = total[j] / scale[j];
}

INLINE double round_sum(PtxType type, double sum, unsigned fraction_bits)
{
    const FloatFormat *format = format_of(type);

    if (type == TYPE_F32 && fabs(sum) >= 0x1p-126)
        return fabs(sum) >= 0x1p128 ? copysign(INFINITY, sum)
                                    : as_double(double_bits(sum) & ~low_bits(52 - fraction_bits));
    return format_value(format, format_round(format, sum, type == TYPE_F32 ? MOD_RZ : MOD_RN, false)) + 0.0;
}

INLINE void multiply_floats(Adder adder, const Matrix *a, const Matrix *b, Matrix *c)
{
    Shape shape = adder.shape;
    unsigned depth = adder.depth;

    for (unsigned at = 0; at < shape.m * shape.n; at += TILE) {
        for (unsigned first = 0; first < shape.k; first += depth) {
            unsigned at_a = at / shape.n * shape.k + first, at_b = first * shape.n + at % shape.n;
            double *sums = &c->values[at], plain[TILE];
            memcpy(plain, sums, sizeof plain);
            for (unsigned i = 0; !(a->finite && b->finite) && i < depth * TILE; i++)
                plain[i % TILE] += a->values[at_a + i / TILE] * b->values[at_b + i / TILE * shape.n + i % TILE];
            add_aligned(a, b, at_a, at_b, shape.n, depth, sums, least_exponent(adder.sum),
                        adder.is_coarse ? COARSE_BITS : KEPT_BITS);
            for (unsigned j = 0; j < TILE; j++)
                sums[j] = isfinite(plain[j]) ? round_sum(adder.result, sums[j], adder.is_coarse ? COARSE_BITS : 23)
                                             : plain[j];
        }
    }
}

/* f64 is a chain of FMAs, and integers are exact in a double. */
INLINE void multiply_in_order(Shape shape, const Matrix *left, const Matrix *right, Matrix *c)
{
    for (unsigned i = 0; i < shape.m; i++) {
        for (unsigned p = 0; p < shape.k; p++) {
            double a = left->values[i * shape.k + p], *sums = &c->values[i * shape.n];
            const double *b = &right->values[p * shape.n];
            for (unsigned j = 0; j < shape.n; j++)
                sums[j] = as_double(
                    result_64(fma(a, b[j], sums[j]), double_bits(b[j]), double_bits(sums[j]), double_bits(a)));
        }
    }
}

INLINE uint64_t result_bits(const PtxForm *form, PtxType type, double value)
{
    switch (type) {
    case TYPE_F64:
        return double_bits(value);
    case TYPE_F32:
        return result_32((float)value);
    case TYPE_F16:
        return narrow_half(float_bits((float)value));
    default:
        return (uint32_t)(int64_t)(ptx_has(form, MOD_SATFINITE) ? MAX(MIN(value, INT32_MAX), INT32_MIN) : value);
    }
}

#endif
