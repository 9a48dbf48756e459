/* Division of a number that is not negative by a constant. Knowing the sign saves the corrections that ptxas must
 * add: for x below 2^(n-1) and l = ceil(log2 d), x / d is the high half of x * ceil(2^(n-1+l) / d), shifted by l - 1.
 */
#include "compiler/transform/simplify.h"

static IrValue *quotient(Builder *b, IrValue *x, uint64_t divisor)
{
    unsigned log = 64 - (unsigned)__builtin_clzll(divisor - 1);
    unsigned __int128 power = (unsigned __int128)1 << (x->bits - 1 + log);

    if ((divisor & (divisor - 1)) == 0)
        return build_with(b, IR_SHR, x, log);
    return build_with(b, IR_SHR, build_with(b, IR_MULHI, x, (uint64_t)((power + divisor - 1) / divisor)), log - 1);
}

/* For any unsigned x, the multiplier has one bit more than fits, which an addition makes up for. */
static IrValue *full_quotient(Builder *b, IrValue *x, uint64_t divisor)
{
    unsigned log = 64 - (unsigned)__builtin_clzll(divisor - 1);
    unsigned __int128 excess = ((unsigned __int128)1 << log) - divisor;
    IrValue *part = build_with(b, IR_MULHI, x, (uint64_t)((excess << 64) / divisor + 1));
    IrValue *half = build_with(b, IR_SHR, build_binary(b, IR_SUB, false, x, part), 1);

    return build_with(b, IR_SHR, build_binary(b, IR_ADD, false, half, part), log - 1);
}

/* `x` if `sign` is zero, and its negative if that is all ones. */
static IrValue *with_sign(Builder *b, IrValue *x, IrValue *sign)
{
    return sign ? build_binary(b, IR_SUB, false, build_binary(b, IR_XOR, false, x, sign), sign) : x;
}

/* ptxas divides doublewords in a long routine, even by a constant. A minimum that changes nothing keeps the range of a
 * remainder in sight. */
static IrValue *divide_doubleword(Builder *b, const IrInstr *instr, bool is_natural)
{
    uint64_t divisor = instr->args[1]->constant;
    IrValue *sign = instr->is_signed && !is_natural
                        ? build_binary(b, IR_SHR, true, instr->args[0], ir_constant(b->fn, 32, 63))
                        : NULL;
    IrValue *x = with_sign(b, instr->args[0], sign);
    IrValue *result = is_natural || sign ? quotient(b, x, divisor) : full_quotient(b, x, divisor);

    if (instr->op == IR_REM) {
        result = build_binary(b, IR_SUB, false, x, build_with(b, IR_MUL, result, divisor));
        result = build_with(b, IR_MIN, build_resize(b, result, divisor <= INT32_MAX ? 32 : 64, false), divisor - 1);
    }
    return with_sign(b, build_resize(b, result, 64, false), sign);
}

IrValue *simplify_division(Builder *b, const Ranges *ranges, const IrInstr *instr)
{
    IrValue *x = instr->args[0], *y = instr->args[1];
    Range dividend = ranges_in(ranges, x, instr->block), divisor = ranges_in(ranges, y, instr->block);

    if (!instr->is_signed && ir_is_constant(y) && __builtin_popcountll(y->constant) == 1 && y->constant > 1)
        return instr->op == IR_DIV ? quotient(b, x, y->constant) : build_with(b, IR_AND, x, y->constant - 1);
    if (x->bits == 64 && ir_is_constant(y) && y->constant > 1 && divisor.low > 0 &&
        (!range_is_natural(dividend) ||
         (dividend.high > INT32_MAX && dividend.high >= divisor.low && __builtin_popcountll(y->constant) > 1)))
        return divide_doubleword(b, instr, range_is_natural(dividend));
    if (!range_is_natural(dividend) || !range_is_natural(divisor) || divisor.low == 0)
        return NULL;
    if (instr->op == IR_REM && dividend.high < divisor.low)
        return x;
    if (x->bits == 64 && dividend.high <= INT32_MAX && divisor.high <= INT32_MAX) {
        IrValue *narrow =
            build_binary(b, instr->op, false, build_resize(b, x, 32, false), build_resize(b, y, 32, false));

        return build_resize(b, narrow, 64, false);
    }
    if (!ir_is_constant(y) || y->constant == 1)
        return NULL;
    if (instr->op == IR_DIV)
        return quotient(b, x, y->constant);

    /* Any other remainder stays whole, as its range would be lost in a difference. */
    if ((y->constant & (y->constant - 1)) == 0)
        return build_with(b, IR_AND, x, y->constant - 1);
    return instr->is_signed ? build_binary(b, IR_REM, false, x, y) : NULL;
}
