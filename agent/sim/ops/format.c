/* Rounding is done on the bits, so it does not depend on the host's rounding mode. */
#include "agent/sim/ops/format.h"

#include <math.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

const FloatFormat *format_of(PtxType type)
{
    static const FloatFormat formats[TYPE_COUNT] = {
        [TYPE_F16] = {5, 10, false},   [TYPE_F16X2] = {5, 10, false}, [TYPE_BF16] = {8, 7, false},
        [TYPE_BF16X2] = {8, 7, false}, [TYPE_TF32] = {8, 10, false},  [TYPE_F32] = {8, 23, false},
        [TYPE_E4M3] = {4, 3, true},    [TYPE_E4M3X2] = {4, 3, true},  [TYPE_E5M2] = {5, 2, false},
        [TYPE_E5M2X2] = {5, 2, false},
    };

    return formats[type].exponent_bits ? &formats[type] : NULL;
}

unsigned format_bits(const FloatFormat *format)
{
    return 1 + format->exponent_bits + format->fraction_bits;
}

uint32_t format_nan(const FloatFormat *format)
{
    return (uint32_t)low_bits(format->exponent_bits + format->fraction_bits);
}

static uint32_t sign_bit(const FloatFormat *format)
{
    return format_nan(format) + 1;
}

static int bias(const FloatFormat *format)
{
    return (1 << (format->exponent_bits - 1)) - 1;
}

static uint32_t largest_finite(const FloatFormat *format)
{
    return format_nan(format) - (format->lacks_infinity ? 1 : 1U << format->fraction_bits);
}

double format_value(const FloatFormat *format, uint64_t bits)
{
    uint32_t rest = bits & format_nan(format), exponent = rest >> format->fraction_bits;
    uint32_t significand = (rest & (uint32_t)low_bits(format->fraction_bits)) | (exponent > 0) << format->fraction_bits;
    int scale = (int)MAX(exponent, 1) - bias(format) - (int)format->fraction_bits;
    double value = significand * as_double((uint64_t)(scale + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);

    if (rest > largest_finite(format))
        value = rest == largest_finite(format) + 1 && !format->lacks_infinity ? INFINITY : NAN;
    return bits & sign_bit(format) ? -value : value;
}

static bool rounds_away(PtxModifier rounding, bool negative, uint64_t kept, uint64_t lost, uint64_t half)
{
    switch (rounding) {
    case MOD_RN:
        return lost > half || (lost == half && kept & 1);
    case MOD_RNA:
        return lost >= half;
    default:
        return lost && rounding == (negative ? MOD_RM : MOD_RP);
    }
}

uint32_t format_round(const FloatFormat *format, double value, PtxModifier rounding, bool finite)
{
    bool negative = signbit(value);
    uint32_t sign = negative ? sign_bit(format) : 0, largest = largest_finite(format);

    if (isnan(value))
        return format_nan(format);
    if (isinf(value))
        return sign | (largest + !finite);

    uint64_t bits = double_bits(fabs(value));
    uint64_t significand = (bits & low_bits(DOUBLE_FRACTION_BITS)) | (uint64_t)(value != 0) << DOUBLE_FRACTION_BITS;
    int exponent = (int)(bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS + bias(format);
    unsigned dropped = MIN(DOUBLE_FRACTION_BITS - format->fraction_bits + (unsigned)MAX(1 - exponent, 0), 63);
    uint64_t kept = significand >> dropped;

    kept += rounds_away(rounding, negative, kept, significand & low_bits(dropped), (uint64_t)1 << (dropped - 1));
    /* The leading one carries into the exponent. */
    kept += (uint64_t)MAX(exponent - 1, 0) << format->fraction_bits;
    if (kept > largest)
        kept = largest + (!finite && rounds_away(rounding, negative, 0, 2, 1));
    return sign | (uint32_t)kept;
}

uint32_t format_flush(const FloatFormat *format, uint32_t bits)
{
    return (bits & format_nan(format)) >> format->fraction_bits ? bits : bits & sign_bit(format);
}

double format_sticky_sum(double a, double b)
{
    double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    uint64_t bits = double_bits(sum);

    if (!isfinite(sum) || error == 0 || bits & 1)
        return sum;
    return as_double((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

double format_extreme(double a, double b, bool greatest)
{
    bool a_is_less = a < b || (a == b && signbit(a));

    return isnan(b) || (!isnan(a) && a_is_less != greatest) ? a : b;
}

double format_saturate(double value)
{
    return value > 0 ? MIN(value, 1) : 0;
}

double format_read(PtxType type, uint64_t bits, bool flush)
{
    const FloatFormat *format = format_of(type);

    if (!format)
        return as_double(bits);
    return format_value(format, flush ? format_flush(format, (uint32_t)bits) : bits);
}
