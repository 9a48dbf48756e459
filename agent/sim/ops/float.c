/* f32 and f64 arithmetic, lane by lane. The host's own arithmetic does the rounding.
 * An approximate instruction gives the correctly rounded value, which is within the error that PTX allows it. */
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

static float single(const Op *op, uint64_t bits)
{
    return as_float(ptx_has(op->form, MOD_FTZ) ? flush_32((uint32_t)bits) : (uint32_t)bits);
}

static uint64_t finish_single(const Op *op, float value)
{
    uint32_t bits = result_32(ptx_has(op->form, MOD_SAT) ? (float)format_saturate(value) : value);

    return ptx_has(op->form, MOD_FTZ) ? flush_32(bits) : bits;
}

/* `scale` is a power of two that multiplies the result before it is rounded. */
static float evaluate_single(const Op *op, const uint64_t *arg, float scale)
{
    float a = single(op, arg[0]), b = single(op, arg[1]);

    switch (op->form->op) {
    case OP_ADD:
        return (a + b) * scale;
    case OP_SUB:
        return (a - b) * scale;
    case OP_MUL:
        return scale * a * b;
    case OP_DIV:
        return scale * a / b;
    case OP_RCP:
        return scale / a;
    case OP_SQRT:
        return sqrtf(a) * scale;
    case OP_ABS:
        return fabsf(a) * scale;
    case OP_NEG:
        return -a * scale;
    default:
        return fmaf(scale * a, b, scale * single(op, arg[2]));
    }
}

static uint64_t exact_single(const Op *op, const uint64_t *arg)
{
    float value = evaluate_single(op, arg, 1);

    if (ptx_has(op->form, MOD_FTZ))
        value = as_float(flush_result_32(value, evaluate_single(op, arg, 4)));
    return finish_single(op, value);
}

static uint64_t exact_double(const Op *op, const uint64_t *arg)
{
    double a = as_double(arg[0]), b = as_double(arg[1]);

    switch (op->form->op) {
    case OP_ADD:
        return result_64(a + b, arg[1], arg[0], 0);
    case OP_SUB:
        return result_64(a - b, arg[1], arg[0], 0);
    case OP_MUL:
        return result_64(a * b, arg[1], arg[0], 0);
    case OP_DIV:
        return result_64(a / b, arg[0], arg[1], 0);
    case OP_RCP:
        return result_64(1 / a, arg[0], 0, 0);
    case OP_SQRT:
        return result_64(sqrt(a), arg[0], 0, 0);
    case OP_ABS:
        return result_64(fabs(a), arg[0], 0, 0);
    case OP_NEG:
        return result_64(-a, arg[0], 0, 0);
    default:
        return result_64(fma(a, b, as_double(arg[2])), arg[1], arg[2], arg[0]);
    }
}

static double approximated_function(PtxOpcode opcode, double a)
{
    switch (opcode) {
    case OP_RCP:
        return 1 / a;
    case OP_SQRT:
        return sqrt(a);
    case OP_RSQRT:
        return 1 / sqrt(a);
    case OP_SIN:
        return sin(a);
    case OP_COS:
        return cos(a);
    case OP_LG2:
        return log2(a);
    case OP_EX2:
        return exp2(a);
    default:
        return tanh(a);
    }
}

static uint64_t approximate_single(const Op *op, const uint64_t *arg)
{
    float a = single(op, arg[0]), b = single(op, arg[1]);

    /* The hardware flushes the angle whatever the instruction says. */
    if (op->form->op == OP_SIN)
        a = as_float(flush_32(float_bits(a)));
    if (op->form->op != OP_DIV)
        return finish_single(op, (float)approximated_function(op->form->op, a));
    /* div.approx multiplies by a reciprocal, which underflows for the largest divisors. */
    return finish_single(op, ptx_has(op->form, MOD_APPROX) && fabsf(b) > 0x1p126F ? a * copysignf(0, b) : a / b);
}

/* With .ftz only the high words of the operand and the result count. */
static uint64_t approximate_double(const Op *op, const uint64_t *arg)
{
    if (!ptx_has(op->form, MOD_FTZ))
        return result_64(approximated_function(op->form->op, as_double(arg[0])), arg[0], 0, 0);

    double a = as_double(arg[0] & ~(uint64_t)UINT32_MAX);
    double result = approximated_function(op->form->op, fpclassify(a) == FP_SUBNORMAL ? copysign(0, a) : a);
    if (isnan(result))
        return (uint64_t)NAN_32 << 32;
    return double_bits(fpclassify(result) == FP_SUBNORMAL ? copysign(0, result) : result) & ~(uint64_t)UINT32_MAX;
}

static uint64_t extreme_single(const Op *op, const uint64_t *arg)
{
    uint32_t a = float_bits(single(op, arg[0])), b = float_bits(single(op, arg[1])), sign = 0;

    if (ptx_has(op->form, MOD_XORSIGN)) {
        sign = (a ^ b) & SIGN_32;
        a &= ~SIGN_32;
        b &= ~SIGN_32;
    }
    if (ptx_has(op->form, MOD_NAN_RESULT) && (is_nan_32(a) || is_nan_32(b)))
        return NAN_32;

    uint32_t result = extreme_32(a, b, op->form->op == OP_MAX);
    return is_nan_32(result) ? result : result | sign;
}

static uint64_t extreme_double(const Op *op, const uint64_t *arg)
{
    double a = as_double(arg[0]), b = as_double(arg[1]);

    return result_64(format_extreme(a, b, op->form->op == OP_MAX), arg[1], 0, 0);
}

static uint64_t copy_sign(const Op *op, const uint64_t *arg)
{
    uint64_t rest = low_bits(op->bits - 1U);

    return (arg[0] & ~rest) | (arg[1] & rest);
}

static uint64_t test_class(const Op *op, const uint64_t *arg)
{
    int class = op->bits == 32 ? fpclassify(as_float((uint32_t)arg[0])) : fpclassify(as_double(arg[0]));

    switch (op->mode) {
    case MOD_FINITE:
        return word_of_bool(class != FP_INFINITE && class != FP_NAN);
    case MOD_INFINITE:
        return word_of_bool(class == FP_INFINITE);
    case MOD_NUMBER:
        return word_of_bool(class != FP_NAN);
    case MOD_NOTANUMBER:
        return word_of_bool(class == FP_NAN);
    case MOD_NORMAL:
        return word_of_bool(class == FP_NORMAL || class == FP_ZERO);
    default:
        return word_of_bool(class == FP_SUBNORMAL);
    }
}

static Op *decode_operands(Decoder *d, Scalar scalar, unsigned count)
{
    PtxType type = d->form->types[0];

    return decode_scalar(d, scalar, type, type, count > 1 ? type : TYPE_NONE, count > 2 ? type : TYPE_NONE);
}

static void decode_rounded(Decoder *d, unsigned count, bool may_saturate)
{
    bool is_single = d->form->types[0] == TYPE_F32;
    PtxModifier rounding = decode_choice(d, MOD_RN, MOD_RZ, MOD_RM, MOD_RP);

    if (is_single && may_saturate)
        decode_take(d, MOD_SAT);

    Op *op = decode_operands(d, is_single ? exact_single : exact_double, count);
    if (rounding != MOD_UNKNOWN && rounding != MOD_RN) {
        op->rounding = rounding;
        op->run = decode_run_rounded;
    }
}

static void decode_approximate(Decoder *d)
{
    PtxOpcode opcode = d->form->op;

    decode_require(d, decode_take(d, MOD_APPROX) || (opcode == OP_DIV && decode_take(d, MOD_FULL)));
    d->program->approximated = true;
    if (d->form->types[0] == TYPE_F32) {
        decode_operands(d, approximate_single, opcode == OP_DIV ? 2 : 1);
    } else {
        decode_require(d, opcode == OP_RCP || opcode == OP_RSQRT);
        decode_take(d, MOD_FTZ);
        decode_operands(d, approximate_double, 1);
    }
}

void float_decode(Decoder *d)
{
    PtxType type = d->form->types[0];

    if (type == TYPE_F32)
        decode_take(d, MOD_FTZ);
    decode_require(d, d->form->type_count == 1);
    switch (d->form->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        decode_rounded(d, 2, true);
        break;
    case OP_MAD:
    case OP_FMA:
        decode_rounded(d, 3, true);
        break;
    case OP_DIV:
    case OP_RCP:
    case OP_SQRT:
        if (ptx_has(d->form, MOD_APPROX) || ptx_has(d->form, MOD_FULL))
            decode_approximate(d);
        else
            decode_rounded(d, d->form->op == OP_DIV ? 2 : 1, false);
        break;
    case OP_ABS:
    case OP_NEG:
        decode_rounded(d, 1, false);
        break;
    case OP_MIN:
    case OP_MAX:
        if (type == TYPE_F32) {
            decode_take(d, MOD_NAN_RESULT);
            decode_require(d, decode_take(d, MOD_XORSIGN) == decode_take(d, MOD_ABS));
        }
        decode_operands(d, type == TYPE_F32 ? extreme_single : extreme_double, 2);
        break;
    case OP_COPYSIGN:
        decode_operands(d, copy_sign, 2)->taint = TAINT_MOVE;
        break;
    case OP_TESTP: {
        Op *op = decode_scalar(d, test_class, TYPE_PRED, type);
        op->mode = decode_choice(d, MOD_FINITE, MOD_INFINITE, MOD_NUMBER, MOD_NOTANUMBER, MOD_NORMAL, MOD_SUBNORMAL);
        decode_require(d, op->mode != MOD_UNKNOWN);
        break;
    }
    default:
        decode_approximate(d);
    }
}
