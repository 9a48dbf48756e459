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

#endif
