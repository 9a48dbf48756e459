#include "agent/sim/ops/format.h"

#include <math.h>

const FloatFormat *format_of(PtxType type)
{
    static const FloatFormat *const formats[TYPE_COUNT] = {
        [TYPE_F16] = &format_f16,     [TYPE_F16X2] = &format_f16,   [TYPE_BF16] = &format_bf16,
        [TYPE_BF16X2] = &format_bf16, [TYPE_TF32] = &format_tf32,   [TYPE_F32] = &format_f32,
        [TYPE_E4M3] = &format_e4m3,   [TYPE_E4M3X2] = &format_e4m3, [TYPE_E5M2] = &format_e5m2,
        [TYPE_E5M2X2] = &format_e5m2,
    };

    return formats[type];
}

uint32_t format_round(const FloatFormat *format, double value, PtxModifier rounding, bool finite)
{
    Rounding direction = rounding == MOD_RN    ? ROUND_TIES_TO_EVEN
                         : rounding == MOD_RNA ? ROUND_TIES_AWAY
                         : rounding == MOD_RM  ? ROUND_DOWN
                         : rounding == MOD_RP  ? ROUND_UP
                                               : ROUND_TO_ZERO;

    return format_narrow(format, value, direction, finite);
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
