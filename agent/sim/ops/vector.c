/* Each row of the table is one expression over a lane's input words. The compiler vectorises it twice: for the
 * baseline of the host's architecture, and for AVX2. */
#include "agent/sim/ops/vector.h"

#include "agent/sim/ops/decoder.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

/* Input word i of the lane, and the pair that begins there, as each type. */
#define U(i) in[i][l]
#define S(i) ((int32_t)U(i))
#define F(i) as_float(U(i))
#define Z(i) as_float(flush_32(U(i)))
#define H(i) ((int32_t)(U(i) << 16) >> 16)
#define UU(i) (U(i) | (uint64_t)U((i) + 1) << 32)
#define SS(i) ((int64_t)UU(i))
#define D(i) as_double(UU(i))
#define R(i) reals[i].reals[l]
#define IS(condition) word_of_bool(condition)

/* Whether the pair at i is less than the pair at j, given how their high words compare. */
#define BELOW(T, i, j) (IS(T((i) + 1) < T((j) + 1)) | (IS(U((i) + 1) == U((j) + 1)) & IS(U(i) < U(j))))

INLINE uint32_t shift_left(uint32_t word, uint32_t amount)
{
    return word << (amount & 31) & IS(amount < 32);
}

INLINE uint32_t shift_right(uint32_t word, uint32_t amount)
{
    return word >> (amount & 31) & IS(amount < 32);
}

INLINE uint32_t shift_signed(uint32_t word, uint32_t amount)
{
    return (uint32_t)((int32_t)word >> (amount < 31 ? amount : 31));
}

/* The low word of high:low shifted right by any amount, with zeros coming in. */
INLINE uint32_t funnel_right(uint32_t low, uint32_t high, uint32_t amount)
{
    return shift_right(low, amount) | shift_left(high, 32 - amount) | shift_right(high, amount - 32);
}

INLINE uint32_t funnel_left(uint32_t low, uint32_t high, uint32_t amount)
{
    return shift_left(high, amount) | shift_right(low, 32 - amount) | shift_left(low, amount - 32);
}

INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector)
{
    uint32_t result = 0;

#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) {
        uint32_t choice = selector >> 4 * i, byte = blend(IS(choice & 4), high, low) >> (choice & 3) * 8;
        result |= (blend(IS(choice & 8), IS(byte & 0x80), byte) & 0xff) << 8 * i;
    }
    return result;
}

/* A double holds the quotient of two words closely enough to truncate. Divisors 0 and 1 are set aside, which
 * leaves a quotient that fits a signed word. */
INLINE uint32_t divide_unsigned(uint32_t a, uint32_t b)
{
    uint32_t small = IS(b < 2);
    return blend(small, a | IS(b == 0), (uint32_t)(int32_t)((double)a / (double)blend(small, 2, b)));
}

INLINE uint32_t divide_signed(uint32_t a, uint32_t b)
{
    uint32_t special = IS(b + 1 < 2), divisor = blend(special, 1, b);
    return blend(special, -a | IS(b == 0), (uint32_t)(int32_t)((double)(int32_t)a / (double)(int32_t)divisor));
}

INLINE uint32_t truncate_signed(uint32_t bits)
{
    uint32_t fits = IS((int32_t)(bits & ~SIGN_32) < 0x4f000000), limit = ~SIGN_32 + (bits >> 31);
    return blend(fits, (uint32_t)(int32_t)as_float(bits & fits), limit & ~IS(is_nan_32(bits)));
}

/* clang-format off */
/* name, spellings, input words, then for WORD the result, for PAIR its two words, and for WIDE it as one number.
 * REAL has doubles for inputs and result, and leaves a warp with a NaN to the lane-by-lane code. */
#define VECTOR_OPS(WORD, PAIR, WIDE, REAL) \
    WORD(mov, "mov.b32", 1, U(0)) \
    PAIR(mov64, "mov.b64", 2, U(0), U(1)) \
    WORD(add, "add.s32 add.u32", 2, U(0) + U(1)) \
    WORD(sub, "sub.s32 sub.u32", 2, U(0) - U(1)) \
    WORD(mul, "mul.lo.s32 mul.lo.u32", 2, U(0) * U(1)) \
    WORD(mad, "mad.lo.s32 mad.lo.u32", 3, U(0) * U(1) + U(2)) \
    WORD(mul_hi_s, "mul.hi.s32", 2, (uint32_t)((int64_t)S(0) * S(1) >> 32)) \
    WORD(mul_hi_u, "mul.hi.u32", 2, (uint32_t)((uint64_t)U(0) * U(1) >> 32)) \
    WORD(div_s, "div.s32", 2, divide_signed(U(0), U(1))) \
    WORD(div_u, "div.u32", 2, divide_unsigned(U(0), U(1))) \
    WORD(rem_s, "rem.s32", 2, (U(0) - divide_signed(U(0), U(1)) * U(1)) | IS(U(1) == 0)) \
    WORD(rem_u, "rem.u32", 2, (U(0) - divide_unsigned(U(0), U(1)) * U(1)) | IS(U(1) == 0)) \
    WORD(neg, "neg.s32", 1, -U(0)) \
    WORD(abs, "abs.s32", 1, S(0) < 0 ? -U(0) : U(0)) \
    WORD(min_s, "min.s32", 2, (uint32_t)MIN(S(0), S(1))) \
    WORD(max_s, "max.s32", 2, (uint32_t)MAX(S(0), S(1))) \
    WORD(min_u, "min.u32", 2, MIN(U(0), U(1))) \
    WORD(max_u, "max.u32", 2, MAX(U(0), U(1))) \
    WORD(and, "and.b32 and.b16 and.pred", 2, U(0) & U(1)) \
    WORD(or, "or.b32 or.b16 or.pred", 2, U(0) | U(1)) \
    WORD(xor, "xor.b32 xor.b16 xor.pred", 2, U(0) ^ U(1)) \
    WORD(not, "not.b32 not.pred", 1, ~U(0)) \
    WORD(shl, "shl.b32", 2, shift_left(U(0), U(1))) \
    WORD(shr_u, "shr.u32 shr.b32 shr.u16 shr.b16", 2, shift_right(U(0), U(1))) \
    WORD(shr_s, "shr.s32", 2, shift_signed(U(0), U(1))) \
    WORD(shf_l, "shf.l.wrap.b32", 3, funnel_left(U(0), U(1), U(2) & 31)) \
    WORD(shf_r, "shf.r.wrap.b32", 3, funnel_right(U(0), U(1), U(2) & 31)) \
    WORD(bfe, "bfe.u32", 3, shift_right(U(0), U(1) & 0xff) & ~shift_left(~0U, U(2) & 0xff)) \
    WORD(bfi, "bfi.b32", 4, \
         blend(shift_left(~shift_left(~0U, U(3) & 0xff), U(2) & 0xff), shift_left(U(0), U(2) & 0xff), U(1))) \
    WORD(prmt, "prmt.b32", 3, permute_bytes(U(0), U(1), U(2))) \
    WORD(popc, "popc.b32", 1, lane_count(U(0))) \
    WORD(selp, "selp.b32 selp.s32 selp.u32 selp.f32 selp.b16 selp.s16 selp.u16", 3, blend(U(2), U(0), U(1))) \
    WORD(eq, "setp.eq.s32 setp.eq.u32 setp.eq.b32 setp.eq.s16 setp.eq.u16 setp.eq.b16", 2, IS(U(0) == U(1))) \
    WORD(ne, "setp.ne.s32 setp.ne.u32 setp.ne.b32 setp.ne.s16 setp.ne.u16 setp.ne.b16", 2, IS(U(0) != U(1))) \
    WORD(lt_s, "setp.lt.s32", 2, IS(S(0) < S(1))) \
    WORD(le_s, "setp.le.s32", 2, IS(S(0) <= S(1))) \
    WORD(gt_s, "setp.gt.s32", 2, IS(S(0) > S(1))) \
    WORD(ge_s, "setp.ge.s32", 2, IS(S(0) >= S(1))) \
    WORD(lt_u, "setp.lt.u32 setp.lt.u16", 2, IS(U(0) < U(1))) \
    WORD(le_u, "setp.le.u32 setp.le.u16", 2, IS(U(0) <= U(1))) \
    WORD(gt_u, "setp.gt.u32 setp.gt.u16", 2, IS(U(0) > U(1))) \
    WORD(ge_u, "setp.ge.u32 setp.ge.u16", 2, IS(U(0) >= U(1))) \
    \
    WORD(add16, "add.s16 add.u16", 2, (U(0) + U(1)) & 0xffff) \
    WORD(sub16, "sub.s16 sub.u16", 2, (U(0) - U(1)) & 0xffff) \
    WORD(mul16, "mul.lo.s16 mul.lo.u16", 2, U(0) * U(1) & 0xffff) \
    WORD(shl16, "shl.b16", 2, shift_left(U(0), U(1)) & 0xffff) \
    WORD(wide16, "mul.wide.u16", 2, U(0) * U(1)) \
    WORD(zext16, "cvt.u32.u16 cvt.s32.u16 cvt.u16.u32 cvt.u16.u64", 1, U(0) & 0xffff) \
    WORD(sext16, "cvt.s32.s16 cvt.u32.s16", 1, (uint32_t)H(0)) \
    WORD(zext8, "cvt.u32.u8 cvt.u16.u8", 1, U(0) & 0xff) \
    WORD(sext8, "cvt.s32.s8", 1, (uint32_t)((int32_t)(U(0) << 24) >> 24)) \
    \
    PAIR(add64, "add.s64 add.u64", 4, U(0) + U(2), U(1) + U(3) + (U(0) + U(2) < U(0))) \
    PAIR(sub64, "sub.s64 sub.u64", 4, U(0) - U(2), U(1) - U(3) - (U(0) < U(2))) \
    WIDE(mul64, "mul.lo.s64 mul.lo.u64", 4, UU(0) * UU(2)) \
    WIDE(mad64, "mad.lo.s64 mad.lo.u64", 6, UU(0) * UU(2) + UU(4)) \
    WIDE(wide_s, "mul.wide.s32", 2, (uint64_t)((int64_t)S(0) * S(1))) \
    WIDE(wide_u, "mul.wide.u32", 2, (uint64_t)U(0) * U(1)) \
    WIDE(mad_wide_s, "mad.wide.s32", 4, (uint64_t)((int64_t)S(0) * S(1)) + UU(2)) \
    WIDE(mad_wide_u, "mad.wide.u32", 4, (uint64_t)U(0) * U(1) + UU(2)) \
    PAIR(and64, "and.b64", 4, U(0) & U(2), U(1) & U(3)) \
    PAIR(or64, "or.b64", 4, U(0) | U(2), U(1) | U(3)) \
    PAIR(xor64, "xor.b64", 4, U(0) ^ U(2), U(1) ^ U(3)) \
    PAIR(shl64, "shl.b64", 3, shift_left(U(0), U(2)), funnel_left(U(0), U(1), U(2))) \
    PAIR(shr64_u, "shr.u64 shr.b64", 3, funnel_right(U(0), U(1), U(2)), shift_right(U(1), U(2))) \
    PAIR(shr64_s, "shr.s64", 3, blend(IS(U(2) < 32), funnel_right(U(0), U(1), U(2)), shift_signed(U(1), U(2) - 32)), \
         shift_signed(U(1), U(2))) \
    PAIR(selp64, "selp.b64 selp.s64 selp.u64 selp.f64", 5, blend(U(4), U(0), U(2)), blend(U(4), U(1), U(3))) \
    PAIR(sext32, "cvt.s64.s32 cvt.u64.s32", 1, U(0), (uint32_t)(S(0) >> 31)) \
    PAIR(zext32, "cvt.u64.u32 cvt.s64.u32", 1, U(0), 0) \
    WORD(trunc32, "cvt.u32.u64 cvt.s32.s64 cvt.u32.s64 cvt.s32.u64", 1, U(0)) \
    WORD(eq64, "setp.eq.s64 setp.eq.u64 setp.eq.b64", 4, IS(U(0) == U(2)) & IS(U(1) == U(3))) \
    WORD(ne64, "setp.ne.s64 setp.ne.u64 setp.ne.b64", 4, IS(U(0) != U(2)) | IS(U(1) != U(3))) \
    WORD(lt64_s, "setp.lt.s64", 4, BELOW(S, 0, 2)) \
    WORD(le64_s, "setp.le.s64", 4, ~BELOW(S, 2, 0)) \
    WORD(gt64_s, "setp.gt.s64", 4, BELOW(S, 2, 0)) \
    WORD(ge64_s, "setp.ge.s64", 4, ~BELOW(S, 0, 2)) \
    WORD(lt64_u, "setp.lt.u64", 4, BELOW(U, 0, 2)) \
    WORD(le64_u, "setp.le.u64", 4, ~BELOW(U, 2, 0)) \
    WORD(gt64_u, "setp.gt.u64", 4, BELOW(U, 2, 0)) \
    WORD(ge64_u, "setp.ge.u64", 4, ~BELOW(U, 0, 2)) \
    \
    WORD(fadd, "add.f32 add.rn.f32", 2, result_32(F(0) + F(1))) \
    WORD(fsub, "sub.f32 sub.rn.f32", 2, result_32(F(0) - F(1))) \
    WORD(fmul, "mul.f32 mul.rn.f32", 2, result_32(F(0) * F(1))) \
    WORD(ffma, "fma.rn.f32 mad.rn.f32", 3, result_32(fmaf(F(0), F(1), F(2)))) \
    WORD(fdiv, "div.rn.f32", 2, result_32(F(0) / F(1))) \
    WORD(frcp, "rcp.rn.f32", 1, result_32(1 / F(0))) \
    WORD(fsqrt, "sqrt.rn.f32", 1, result_32(sqrtf(F(0)))) \
    WORD(fneg, "neg.f32", 1, result_32(-F(0))) \
    WORD(fabs, "abs.f32", 1, result_32(fabsf(F(0)))) \
    WORD(fmin, "min.f32", 2, extreme_32(U(0), U(1), false)) \
    WORD(fmax, "max.f32", 2, extreme_32(U(0), U(1), true)) \
    WORD(fadd_ftz, "add.ftz.f32 add.rn.ftz.f32", 2, flush_32(result_32(Z(0) + Z(1)))) \
    WORD(fsub_ftz, "sub.ftz.f32 sub.rn.ftz.f32", 2, flush_32(result_32(Z(0) - Z(1)))) \
    WORD(fmul_ftz, "mul.ftz.f32 mul.rn.ftz.f32", 2, flush_result_32(Z(0) * Z(1), 4 * Z(0) * Z(1))) \
    WORD(ffma_ftz, "fma.rn.ftz.f32", 3, flush_result_32(fmaf(Z(0), Z(1), Z(2)), fmaf(4 * Z(0), Z(1), 4 * Z(2)))) \
    WORD(feq, "setp.eq.f32", 2, IS(F(0) == F(1))) \
    WORD(fneu, "setp.neu.f32", 2, IS(F(0) != F(1))) \
    WORD(flt, "setp.lt.f32", 2, IS(F(0) < F(1))) \
    WORD(fle, "setp.le.f32", 2, IS(F(0) <= F(1))) \
    WORD(fgt, "setp.gt.f32", 2, IS(F(0) > F(1))) \
    WORD(fge, "setp.ge.f32", 2, IS(F(0) >= F(1))) \
    WORD(fltu, "setp.ltu.f32", 2, ~IS(F(0) >= F(1))) \
    WORD(fleu, "setp.leu.f32", 2, ~IS(F(0) > F(1))) \
    WORD(fgtu, "setp.gtu.f32", 2, ~IS(F(0) <= F(1))) \
    WORD(fgeu, "setp.geu.f32", 2, ~IS(F(0) < F(1))) \
    WORD(from_s, "cvt.rn.f32.s32", 1, float_bits((float)S(0))) \
    WORD(from_u, "cvt.rn.f32.u32", 1, float_bits((float)U(0))) \
    WORD(to_s, "cvt.rzi.s32.f32 cvt.rzi.ftz.s32.f32", 1, truncate_signed(U(0))) \
    WORD(from_half, "cvt.f32.f16", 1, widen_half(U(0))) \
    WORD(from_bfloat, "cvt.f32.bf16", 1, U(0) << 16) \
    WORD(to_half, "cvt.rn.f16.f32", 1, narrow_half(U(0))) \
    WORD(to_halves, "cvt.rn.f16x2.f32", 2, narrow_half(U(0)) << 16 | narrow_half(U(1))) \
    WORD(to_bfloat, "cvt.rn.bf16.f32", 1, narrow_bfloat(U(0))) \
    WORD(to_bfloats, "cvt.rn.bf16x2.f32", 2, narrow_bfloat(U(0)) << 16 | narrow_bfloat(U(1))) \
    \
    REAL(dadd, "add.f64 add.rn.f64", 2, R(0) + R(1)) \
    REAL(dsub, "sub.f64 sub.rn.f64", 2, R(0) - R(1)) \
    REAL(dmul, "mul.f64 mul.rn.f64", 2, R(0) * R(1)) \
    REAL(dfma, "fma.rn.f64 mad.rn.f64", 3, fma(R(0), R(1), R(2))) \
    REAL(ddiv, "div.rn.f64", 2, R(0) / R(1)) \
    REAL(drcp, "rcp.rn.f64", 1, 1 / R(0)) \
    WIDE(dneg, "neg.f64", 2, result_64(-D(0), UU(0), 0, 0)) \
    WIDE(dfrom_s, "cvt.rn.f64.s32", 1, double_bits(S(0))) \
    WORD(dlt, "setp.lt.f64", 4, IS(D(0) < D(2))) \
    WORD(dle, "setp.le.f64", 4, IS(D(0) <= D(2))) \
    WORD(dgt, "setp.gt.f64", 4, IS(D(0) > D(2))) \
    WORD(dge, "setp.ge.f64", 4, IS(D(0) >= D(2)))
/* clang-format on */

#define FETCH_INPUTS(count)              \
    const uint32_t *in[count];           \
    for (unsigned i = 0; i < count; i++) \
    in[i] = row_at(warp, op->in[i])->lane

#define DEFINE_WORD(name, spellings, count, result)                \
    VECTOR_HANDLER(run_##name)                                     \
    {                                                              \
        FETCH_INPUTS(count);                                       \
        uint32_t *out = row_at(warp, op->out[0])->lane;            \
        ACROSS_LANES (l)                                           \
            out[l] = blend(warp->enabled.lane[l], result, out[l]); \
    }

#define DEFINE_PAIR(name, spellings, count, low_result, high_result)                                \
    VECTOR_HANDLER(run_##name)                                                                      \
    {                                                                                               \
        FETCH_INPUTS(count);                                                                        \
        uint32_t *low = row_at(warp, op->out[0])->lane, *high = row_at(warp, op->out[1])->lane;     \
        ACROSS_LANES (l) {                                                                          \
            uint32_t new_low = low_result, new_high = high_result, enabled = warp->enabled.lane[l]; \
            low[l] = blend(enabled, new_low, low[l]);                                               \
            high[l] = blend(enabled, new_high, high[l]);                                            \
        }                                                                                           \
    }

/* A pair of rows as whole numbers. */
typedef union {
    uint32_t words[2 * LANES];
    uint64_t numbers[LANES];
    double reals[LANES];
} Wide;

INLINE void join_rows(Wide *wide, const Row *low, const Row *high)
{
    ACROSS_LANES (l) {
        wide->words[2 * (size_t)l] = low->lane[l];
        wide->words[2 * (size_t)l + 1] = high->lane[l];
    }
}

INLINE void split_rows(const Wide *wide, Row halves[2])
{
    ACROSS_LANES (l) {
        halves[0].lane[l] = wide->words[2 * (size_t)l];
        halves[1].lane[l] = wide->words[2 * (size_t)l + 1];
    }
}

/* Arithmetic gives only quiet NaNs, which the high word tells from an infinity. */
INLINE bool has_nan(const Warp *warp, const Row *high)
{
    uint32_t any = 0;

    ACROSS_LANES (l)
        any |= IS((int32_t)(high->lane[l] & ~SIGN_32) > 0x7ff00000) & warp->enabled.lane[l];
    return any;
}

INLINE void commit_wide(Warp *warp, const Op *op, const Wide *wide, bool is_real)
{
    Row halves[2];

    split_rows(wide, halves);
    if (is_real && has_nan(warp, &halves[1])) {
        decode_run_scalar(warp, op);
        return;
    }
    row_commit(warp, row_at(warp, op->out[0]), &halves[0]);
    row_commit(warp, row_at(warp, op->out[1]), &halves[1]);
}

#define DEFINE_WIDE(name, spellings, count, result) \
    VECTOR_HANDLER(run_##name)                      \
    {                                               \
        FETCH_INPUTS(count);                        \
        Wide wide;                                  \
        ACROSS_LANES (l)                            \
            wide.numbers[l] = result;               \
        commit_wide(warp, op, &wide, false);        \
    }

#define DEFINE_REAL(name, spellings, count, result)                                             \
    VECTOR_HANDLER(run_##name)                                                                  \
    {                                                                                           \
        Wide reals[count], wide;                                                                \
        for (size_t i = 0; i < count; i++)                                                      \
            join_rows(&reals[i], row_at(warp, op->in[2 * i]), row_at(warp, op->in[2 * i + 1])); \
        ACROSS_LANES (l)                                                                        \
            wide.reals[l] = result;                                                             \
        commit_wide(warp, op, &wide, true);                                                     \
    }

VECTOR_OPS(DEFINE_WORD, DEFINE_PAIR, DEFINE_WIDE, DEFINE_REAL)

#define LIST(name, spellings, ...) {spellings, VECTOR_PAIR(run_##name)},
static const struct {
    const char *spellings;
    VectorHandler handler;
} table[] = {VECTOR_OPS(LIST, LIST, LIST, LIST)};

static bool is_listed(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = list; (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

const VectorHandler *vector_find(const char *spelling)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].spellings[0] == spelling[0] && is_listed(table[i].spellings, spelling))
            return &table[i].handler;
    return NULL;
}
