/* f16 and bf16 arithmetic, on single values and on pairs. A double holds each product exactly. */
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"
#include "agent/sim/ops/rules.h"

#include <math.h>

static double extreme(const Op *op, double a, double b)
{
    bool flips = false;

    if (ptx_has(op->form, MOD_XORSIGN)) {
        flips = !signbit(a) != !signbit(b);
        a = fabs(a);
        b = fabs(b);
    }
    if (ptx_has(op->form, MOD_NAN_RESULT) && (isnan(a) || isnan(b)))
        return NAN;

    double result = format_extreme(a, b, op->form->op == OP_MAX);
    return flips ? -result : result;
}

static double evaluate(const Op *op, double a, double b, double c)
{
    switch (op->form->op) {
    case OP_ADD:
        return format_sticky_sum(a, b);
    case OP_SUB:
        return format_sticky_sum(a, -b);
    case OP_MUL:
        return a * b;
    case OP_FMA:
        return format_sticky_sum(a * b, c);
    case OP_NEG:
        return -a;
    case OP_ABS:
        return fabs(a);
    case OP_TANH:
        return tanh(a);
    case OP_EX2:
        return exp2(a);
    default:
        return extreme(op, a, b);
    }
}

static uint64_t compute(const Op *op, const uint64_t *arg)
{
    const FloatFormat *format = format_of(op->form->types[0]);
    bool flush = ptx_has(op->form, MOD_FTZ);
    uint64_t result = 0;

    for (unsigned shift = 0; shift < op->bits; shift += 16) {
        double operands[3] = {0};
        for (unsigned i = 0; i < op->in_count; i++)
            operands[i] = format_read(op->form->types[0], arg[i] >> shift & 0xffff, flush);

        double value = evaluate(op, operands[0], operands[1], operands[2]);
        if (ptx_has(op->form, MOD_OOB) &&
            ((arg[0] >> shift & 0x7fff) == OOB_NAN || (arg[1] >> shift & 0x7fff) == OOB_NAN))
            value = 0;
        if (ptx_has(op->form, MOD_SAT))
            value = format_saturate(value);
        if (ptx_has(op->form, MOD_RELU) && value <= 0)
            value = 0;

        /* See flush_result_32. */
        if (flush && fabs(format_value(format, format_round(format, 4 * value, MOD_RN, false))) <
                         4 * format_value(format, 1U << format->fraction_bits))
            value = copysign(0, value);
        result |= (uint64_t)format_round(format, value, MOD_RN, false) << shift;
    }
    return result;
}

static unsigned take_modifiers(Decoder *d)
{
    switch (d->form->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        decode_ignore(d, MOD_RN, MOD_SAT);
        return 2;
    case OP_FMA:
        decode_ignore(d, MOD_RN, MOD_SAT, MOD_RELU, MOD_OOB);
        return 3;
    case OP_MIN:
    case OP_MAX:
        decode_take(d, MOD_NAN_RESULT);
        decode_require(d, decode_take(d, MOD_XORSIGN) == decode_take(d, MOD_ABS));
        return 2;
    case OP_TANH:
    case OP_EX2:
        decode_require(d, decode_take(d, MOD_APPROX));
        d->program->approximated = true;
        return 1;
    default:
        decode_require(d, d->form->op == OP_NEG || d->form->op == OP_ABS);
        return 1;
    }
}

void half_decode(Decoder *d)
{
    PtxType type = d->form->types[0];
    unsigned count = take_modifiers(d);

    decode_require(d, type_among(type, TYPE_F16, TYPE_F16X2, TYPE_BF16, TYPE_BF16X2) && d->form->type_count == 1);
    decode_take(d, MOD_FTZ);
    decode_scalar(d, compute, type, type, count > 1 ? type : TYPE_NONE, count > 2 ? type : TYPE_NONE)->taint =
        TAINT_HALVES;
}
