/* Corner cases that the vector code and the lane-by-lane code must treat alike. Where the ISA reference leaves a
 * result open, it is the one recorded on an H100. */
#ifndef AGENT_SIM_OPS_RULES_H
#define AGENT_SIM_OPS_RULES_H

#include "agent/sim/row.h"

#define SIGN_32 0x80000000U
#define NAN_32 0x7fffffffU
#define SIGN_64 0x8000000000000000U
#define QUIET_64 0x0008000000000000U
#define NAN_64 0xfff8000000000000U

/* A tensor map's NaN has these bits in each half, whatever its type. fma.oob gives 0 for such a factor, of either sign.
 */
enum { OOB_NAN = 0x7ff7 };

INLINE bool is_nan_32(uint32_t bits)
{
    return (int32_t)(bits & ~SIGN_32) > 0x7f800000;
}

INLINE bool is_nan_64(uint64_t bits)
{
    return (int64_t)(bits & ~SIGN_64) > 0x7ff0000000000000;
}

/* Single precision has one NaN. */
INLINE uint32_t result_32(float value)
{
    return blend(word_of_bool(__builtin_isnan(value)), NAN_32, float_bits(value));
}

/* Double precision passes on the first NaN among its operands, quieted. */
INLINE uint64_t result_64(double value, uint64_t first, uint64_t second, uint64_t third)
{
    uint64_t nan = is_nan_64(first) ? first : is_nan_64(second) ? second : is_nan_64(third) ? third : NAN_64;

    return is_nan_64(double_bits(value)) ? nan | QUIET_64 : double_bits(value);
}

INLINE uint32_t flush_32(uint32_t bits)
{
    return blend(word_of_bool(bits & 0x7f800000), bits, bits & SIGN_32);
}

/* With .ftz, a result that reaches the least normal number only by a subnormal's coarse rounding is still flushed.
 * `quadruple` is the same operation scaled by four, where that rounding does not happen. */
INLINE uint32_t flush_result_32(float value, float quadruple)
{
    return blend(word_of_bool(__builtin_fabsf(quadruple) < 0x1p-124F), float_bits(value) & SIGN_32,
                 flush_32(result_32(value)));
}

/* Orders floats as integers, with -0 below +0. */
INLINE int32_t rank_32(uint32_t bits)
{
    return (int32_t)(bits ^ (uint32_t)((int32_t)bits >> 31) >> 1);
}

/* min and max: a NaN loses to any number. */
INLINE uint32_t extreme_32(uint32_t a, uint32_t b, bool greatest)
{
    uint32_t a_wins = word_of_bool(greatest ? rank_32(a) > rank_32(b) : rank_32(a) < rank_32(b));
    uint32_t a_nan = word_of_bool(is_nan_32(a)), b_nan = word_of_bool(is_nan_32(b));

    return blend(a_nan & b_nan, NAN_32, blend((a_wins | b_nan) & ~a_nan, a, b));
}

INLINE uint32_t widen_half(uint32_t half)
{
    uint32_t rest = (half & 0x7fff) << 13, sign = (half & 0x8000) << 16;
    uint32_t small = float_bits((float)(int32_t)(half & 0x3ff) * 0x1p-24F), large = rest + (112U << 23);
    uint32_t finite = blend(word_of_bool(rest < 1U << 23), small, large);
    return blend(word_of_bool(rest > 31U << 23), NAN_32,
                 blend(word_of_bool(rest == 31U << 23), 0x7f800000, finite) | sign);
}

/* Adding a half makes the host round a tiny value at the place of a subnormal half's last bit. */
INLINE uint32_t narrow_half(uint32_t bits)
{
    uint32_t rest = bits & ~SIGN_32, small = float_bits(as_float(rest) + 0.5F) - float_bits(0.5F);
    uint32_t large = (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
    uint32_t finite = blend(word_of_bool(rest < 113U << 23), small, large < 0x7c00 ? large : 0x7c00);
    return blend(word_of_bool(is_nan_32(bits)), 0x7fff, finite | (bits >> 16 & 0x8000));
}

INLINE uint32_t narrow_bfloat(uint32_t bits)
{
    return blend(word_of_bool(is_nan_32(bits)), 0x7fff, (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#endif
