/* Rounding is done on the bits, so it does not depend on the host's rounding mode. */
#include "common/data/float_format.h"

#include "common/base/memory.h"

#include <math.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

typedef union {
    double value;
    uint64_t bits;
} Double;

const FloatFormat format_e4m3 = {4, 3, true}, format_e5m2 = {5, 2, false}, format_f16 = {5, 10, false},
                  format_bf16 = {8, 7, false}, format_tf32 = {8, 10, false}, format_f32 = {8, 23, false};

static uint64_t low_bits(unsigned count)
{
    return ((uint64_t)1 << count) - 1;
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
    double value = significand * (Double){.bits = (uint64_t)(scale + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS}.value;

    if (rest > largest_finite(format))
        value = rest == largest_finite(format) + 1 && !format->lacks_infinity ? INFINITY : NAN;
    return bits & sign_bit(format) ? -value : value;
}

static bool rounds_away(Rounding rounding, bool negative, uint64_t kept, uint64_t lost, uint64_t half)
{
    switch (rounding) {
    case ROUND_TIES_TO_EVEN:
        return lost > half || (lost == half && kept & 1);
    case ROUND_TIES_AWAY:
        return lost >= half;
    default:
        return lost && rounding == (negative ? ROUND_DOWN : ROUND_UP);
    }
}

uint32_t format_narrow(const FloatFormat *format, double value, Rounding rounding, bool finite)
{
    bool negative = signbit(value);
    uint32_t sign = negative ? sign_bit(format) : 0, largest = largest_finite(format);

    if (isnan(value))
        return format_nan(format);
    if (isinf(value))
        return sign | (largest + !finite);

    uint64_t bits = (Double){.value = fabs(value)}.bits;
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
