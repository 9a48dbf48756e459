/* The unit of all work: a row holds one 32-bit word for each lane of a warp, and a mask picks lanes.
 * A 64-bit register is two rows. A narrower one is zero-extended, and a true predicate is all ones. */
#ifndef AGENT_SIM_ROW_H
#define AGENT_SIM_ROW_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 32 };

typedef uint32_t Mask;
#define ALL_LANES UINT32_MAX

typedef struct {
    uint32_t lane[LANES];
} Row;

#define INLINE static inline __attribute__((always_inline))

/* A loop over all lanes, for the compiler to vectorise. Rows are the same or disjoint, never shifted. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__)
#define ACROSS_LANES(l) for (unsigned l = 0; l < LANES; l++)
#else
#define ACROSS_LANES(l) _Pragma("GCC ivdep") _Pragma("GCC unroll 8") for (unsigned l = 0; l < LANES; l++)
#endif

/* A loop over the set bits of a mask, lowest first. */
#define FOR_EACH_LANE(l, mask) \
    for (unsigned l##_left = (mask), l; l##_left && (l = first_lane(l##_left), true); l##_left &= l##_left - 1)

INLINE unsigned first_lane(Mask mask)
{
    return (unsigned)__builtin_ctz(mask);
}

INLINE Mask lane_bit(unsigned lane)
{
    return (Mask)1 << lane;
}

INLINE unsigned lane_count(Mask mask)
{
    return (unsigned)__builtin_popcount(mask);
}

INLINE uint32_t word_of_bool(bool truth)
{
    return -(uint32_t)truth;
}

INLINE uint32_t blend(uint32_t choice, uint32_t set, uint32_t clear)
{
    return (set & choice) | (clear & ~choice);
}

/* The low `bits` bits, for 0 to 64. */
INLINE uint64_t low_bits(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

INLINE uint64_t extend_bits(uint64_t value, unsigned bits, bool is_signed)
{
    return is_signed ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : value & low_bits(bits);
}

INLINE uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* The lanes in which a predicate is true. */
INLINE Mask row_to_mask(const Row *row)
{
    Mask mask = 0;
#ifdef __SSE2__
    for (unsigned l = 0; l < LANES; l += 16) {
        const __m128i *part = (const __m128i *)&row->lane[l];
        __m128i low = _mm_packs_epi32(_mm_loadu_si128(part), _mm_loadu_si128(part + 1));
        __m128i high = _mm_packs_epi32(_mm_loadu_si128(part + 2), _mm_loadu_si128(part + 3));
        mask |= (Mask)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << l;
    }
#else
    for (unsigned l = 0; l < LANES; l++)
        mask |= row->lane[l] & lane_bit(l);
#endif
    return mask;
}

INLINE void row_from_mask(Row *row, Mask mask)
{
#define FOUR(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
    static const Row bits = {{FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)}};
#undef FOUR
    ACROSS_LANES (l)
        row->lane[l] = word_of_bool(mask & bits.lane[l]);
}

#define BIT_CAST(name, From, To)       \
    INLINE To name(From from)          \
    {                                  \
        To to;                         \
        memcpy(&to, &from, sizeof to); \
        return to;                     \
    }
BIT_CAST(as_float, uint32_t, float)
BIT_CAST(as_double, uint64_t, double)
BIT_CAST(float_bits, float, uint32_t)
BIT_CAST(double_bits, double, uint64_t)
#undef BIT_CAST

#endif
