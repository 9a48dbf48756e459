/* cvt, lane by lane. A result is extended by its type's sign to the width of its register. */
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

enum { TF32_SPARE_BITS = 13 };

static PtxType target_type(const Op *op)
{
    return op->form->types[0];
}

static PtxType source_type(const Op *op)
{
    return op->form->types[1];
}

static __int128 integer_source(const Op *op, uint64_t bits)
{
    bool is_signed = ptx_type_class(source_type(op)) == CLASS_SIGNED;

    bits = extend_bits(bits, ptx_type_bits(source_type(op)), is_signed);
    return is_signed ? (__int128)(int64_t)bits : (__int128)bits;
}

/* .ftz concerns f32 alone, and the hardware ignores it on the way to f16. */
static bool flushes_source(const Op *op)
{
    return source_type(op) == TYPE_F32 && target_type(op) != TYPE_F16 && ptx_has(op->form, MOD_FTZ);
}

static double float_source(const Op *op, uint64_t bits)
{
    return format_read(source_type(op), bits, flushes_source(op));
}

static uint64_t clamp_to_target(const Op *op, __int128 value)
{
    __int128 highest = low_bits(op->bits - op->is_signed), lowest = op->is_signed ? -highest - 1 : 0;

    return (uint64_t)MAX(MIN(value, highest), lowest);
}

static double round_to_whole(PtxModifier rounding, double value)
{
    switch (rounding) {
    case MOD_RNI:
        return nearbyint(value);
    case MOD_RZI:
        return trunc(value);
    case MOD_RMI:
        return floor(value);
    case MOD_RPI:
        return ceil(value);
    default:
        return value;
    }
}

static uint64_t float_target(const Op *op, double value)
{
    const FloatFormat *format = format_of(target_type(op));

    if (ptx_has(op->form, MOD_SAT))
        value = format_saturate(value);
    if (ptx_has(op->form, MOD_RELU) && value <= 0)
        value = 0;
    if (!format)
        return double_bits(value);

    uint32_t bits = format_round(format, value, op->rounding, ptx_has(op->form, MOD_SATFINITE));
    if (target_type(op) == TYPE_TF32)
        return bits << TF32_SPARE_BITS;
    return target_type(op) == TYPE_F32 && ptx_has(op->form, MOD_FTZ) ? flush_32(bits) : bits;
}

static uint64_t integer_to_integer(const Op *op, const uint64_t *arg)
{
    __int128 value = integer_source(op, arg[0]);

    return ptx_has(op->form, MOD_SAT) ? clamp_to_target(op, value)
                                      : extend_bits((uint64_t)value, op->bits, op->is_signed);
}

static uint64_t float_to_integer(const Op *op, const uint64_t *arg)
{
    double value = round_to_whole(op->mode, float_source(op, arg[0]));

    if (!isnan(value))
        return clamp_to_target(op, (__int128)MAX(MIN(value, 0x1p65), -0x1p65));
    if (op->bits < 64 && source_type(op) != TYPE_F64)
        return 0;
    return extend_bits((uint64_t)1 << (op->bits - 1), op->bits, op->is_signed);
}

static uint64_t integer_to_float(const Op *op, const uint64_t *arg)
{
    __int128 value = integer_source(op, arg[0]);
    double high = (double)(int64_t)(value >> 32) * 0x1p32, low = (double)(uint32_t)value;

    if (value == 0)
        return 0;
    /* For f64 the host rounds the sum, in the op's direction. */
    return float_target(op, target_type(op) == TYPE_F64 ? high + low : format_sticky_sum(high, low));
}

/* A conversion to or from f64 keeps what it can of a NaN's payload. The others give the one NaN of their target. */
static uint64_t converted_nan(const Op *op, uint64_t bits)
{
    const FloatFormat *from = format_of(source_type(op)), *to = format_of(target_type(op));

    /* Some conversions are no more than bit operations, and so keep the payload too. */
    if (!op->form->modifier_count && source_type(op) == target_type(op) && op->bits >= 32)
        return bits;
    if (!op->form->modifier_count && source_type(op) == TYPE_BF16 && target_type(op) == TYPE_F32)
        return bits << 16;
    if (op->rounding == MOD_RNA)
        return ((bits >> TF32_SPARE_BITS) - ptx_has(op->form, MOD_SATFINITE)) << TF32_SPARE_BITS;
    if (from && to)
        return float_target(op, NAN);
    if (flushes_source(op))
        bits = NAN_32;
    if (from) {
        uint64_t sign = bits >> (format_bits(from) - 1) << 63;
        bits = sign | (NAN_64 & ~SIGN_64) | (bits & low_bits(from->fraction_bits)) << (52 - from->fraction_bits);
    }
    bits |= QUIET_64;
    if (!to)
        return bits;
    return bits >> 63 << (format_bits(to) - 1) | (bits >> (52 - to->fraction_bits) & format_nan(to));
}

static uint64_t float_to_float(const Op *op, const uint64_t *arg)
{
    double value = float_source(op, arg[0]);

    if (isnan(value) && !ptx_has(op->form, MOD_SAT))
        return converted_nan(op, arg[0] & low_bits(ptx_type_bits(source_type(op))));
    return float_target(op, round_to_whole(op->mode, value));
}

/* From two f32, the first of which goes high, or from another pair. */
static uint64_t floats_to_pair(const Op *op, const uint64_t *arg)
{
    bool from_pair = source_type(op) != TYPE_F32;
    uint64_t high = from_pair ? arg[0] >> ptx_type_bits(source_type(op)) / 2 : arg[0],
             low = from_pair ? arg[0] : arg[1];

    return float_target(op, float_source(op, high)) << op->bits / 2 | float_target(op, float_source(op, low));
}

static uint64_t pack_integers(const Op *op, const uint64_t *arg)
{
    uint64_t high = clamp_to_target(op, (int32_t)arg[0]), low = clamp_to_target(op, (int32_t)arg[1]);

    return (arg[2] << op->bits | (high & low_bits(op->bits))) << op->bits | (low & low_bits(op->bits));
}

static bool is_scalar_float(PtxType type)
{
    return type_among(type, TYPE_F16, TYPE_BF16, TYPE_F32, TYPE_F64);
}

static void decode_to_float(Decoder *d, PtxType to, PtxType from)
{
    PtxModifier rounding = decode_choice(d, MOD_RN, MOD_RNA, MOD_RZ, MOD_RM, MOD_RP);
    Op *op;

    decode_ignore(d, MOD_FTZ, MOD_SAT, MOD_RELU, MOD_SATFINITE);
    if (type_among(to, TYPE_F16X2, TYPE_BF16X2, TYPE_E4M3X2, TYPE_E5M2X2)) {
        decode_require(d, type_among(from, TYPE_F32, TYPE_F16X2, TYPE_E4M3X2, TYPE_E5M2X2));
        op = decode_scalar(d, floats_to_pair, to, from, from == TYPE_F32 ? from : TYPE_NONE);
    } else {
        decode_require(d, (is_scalar_float(to) || to == TYPE_TF32) && (is_scalar_float(from) || type_is_integer(from)));
        op = decode_scalar(d, type_is_integer(from) ? integer_to_float : float_to_float, to, from);
        op->mode = decode_choice(d, MOD_RNI, MOD_RZI, MOD_RMI, MOD_RPI);
    }
    op->rounding = rounding == MOD_UNKNOWN ? MOD_RN : rounding;
    if (to == TYPE_F64 && op->rounding != MOD_RN)
        op->run = decode_run_rounded;
}

void convert_decode(Decoder *d)
{
    PtxType to = d->form->types[0], from = d->form->types[1];

    if (decode_take(d, MOD_PACK)) {
        decode_require(d, decode_take(d, MOD_SAT) && from == TYPE_S32 && ptx_type_bits(to) <= 16);
        decode_scalar(d, pack_integers, TYPE_B32, from, from, d->form->types[2]);
    } else if (!type_is_integer(to)) {
        decode_to_float(d, to, from);
    } else if (type_is_integer(from)) {
        decode_scalar(d, integer_to_integer, to, from)->taint = decode_take(d, MOD_SAT) ? TAINT_MIX : TAINT_MOVE;
    } else {
        decode_ignore(d, MOD_FTZ, MOD_SAT);

        Op *op = decode_scalar(d, float_to_integer, to, from);
        op->mode = decode_choice(d, MOD_RNI, MOD_RZI, MOD_RMI, MOD_RPI);
        decode_require(d, op->mode != MOD_UNKNOWN && is_scalar_float(from));
    }
}
