/* The video instructions on whole words and on their 2 or 4 parts. Operands that select parts are unsupported. */
#include "agent/sim/ops/families.h"

typedef enum {
    VIDEO_ADD,
    VIDEO_SUB,
    VIDEO_AVERAGE,
    VIDEO_DIFFERENCE,
    VIDEO_MIN,
    VIDEO_MAX,
    VIDEO_SET,
    VIDEO_SHIFT
} Video;

static const struct {
    Video operation;
    unsigned bits; /* of each part */
} videos[OP_COUNT] = {
    [OP_VADD] = {VIDEO_ADD, 32},
    [OP_VADD2] = {VIDEO_ADD, 16},
    [OP_VADD4] = {VIDEO_ADD, 8},
    [OP_VSUB] = {VIDEO_SUB, 32},
    [OP_VSUB2] = {VIDEO_SUB, 16},
    [OP_VSUB4] = {VIDEO_SUB, 8},
    [OP_VAVRG2] = {VIDEO_AVERAGE, 16},
    [OP_VAVRG4] = {VIDEO_AVERAGE, 8},
    [OP_VABSDIFF] = {VIDEO_DIFFERENCE, 32},
    [OP_VABSDIFF2] = {VIDEO_DIFFERENCE, 16},
    [OP_VABSDIFF4] = {VIDEO_DIFFERENCE, 8},
    [OP_VMIN] = {VIDEO_MIN, 32},
    [OP_VMIN2] = {VIDEO_MIN, 16},
    [OP_VMIN4] = {VIDEO_MIN, 8},
    [OP_VMAX] = {VIDEO_MAX, 32},
    [OP_VMAX2] = {VIDEO_MAX, 16},
    [OP_VMAX4] = {VIDEO_MAX, 8},
    [OP_VSET] = {VIDEO_SET, 32},
    [OP_VSET2] = {VIDEO_SET, 16},
    [OP_VSET4] = {VIDEO_SET, 8},
    [OP_VSHL] = {VIDEO_SHIFT, 32},
    [OP_VSHR] = {VIDEO_SHIFT, 32},
};

static bool holds(PtxModifier comparison, int64_t a, int64_t b)
{
    if (a == b)
        return comparison == MOD_EQ || comparison == MOD_LE || comparison == MOD_GE;
    if (a < b)
        return comparison == MOD_NE || comparison == MOD_LE || comparison == MOD_LT;
    return comparison == MOD_NE || comparison == MOD_GE || comparison == MOD_GT;
}

static int64_t operate(const Op *op, int64_t a, int64_t b)
{
    switch (videos[op->form->op].operation) {
    case VIDEO_ADD:
        return a + b;
    case VIDEO_SUB:
        return a - b;
    case VIDEO_AVERAGE:
        return (a + b + (a + b >= 0)) >> 1;
    case VIDEO_DIFFERENCE:
        return a < b ? b - a : a - b;
    case VIDEO_MIN:
        return MIN(a, b);
    case VIDEO_MAX:
        return MAX(a, b);
    case VIDEO_SET:
        return holds(op->mode, a, b);
    default:
        b = op->mode == MOD_CLAMP ? MIN(b & UINT32_MAX, 32) : b & 31;
        return op->form->op == OP_VSHL ? (int64_t)((uint64_t)a << b) : a >> b;
    }
}

static uint64_t compute(const Op *op, const uint64_t *arg)
{
    const PtxType *sources = op->form->types + op->form->type_count - 2;
    unsigned bits = videos[op->form->op].bits;
    int64_t highest = (int64_t)low_bits(bits - op->is_signed), lowest = op->is_signed ? -highest - 1 : 0;
    uint64_t merged = 0, sum = arg[2];

    for (unsigned shift = 0; shift < 32; shift += bits) {
        int64_t part = operate(op, (int64_t)extend_bits(arg[0] >> shift, bits, sources[0] == TYPE_S32),
                               (int64_t)extend_bits(arg[1] >> shift, bits, sources[1] == TYPE_S32));
        if (ptx_has(op->form, MOD_SAT))
            part = MAX(MIN(part, highest), lowest);
        merged |= ((uint64_t)part & low_bits(bits)) << shift;
        sum += (uint64_t)part;
    }
    return ptx_has(op->form, MOD_ADD) ? sum : merged;
}

void video_decode(Decoder *d)
{
    Video operation = videos[d->form->op].operation;
    bool in_parts = videos[d->form->op].bits < 32, accumulates = decode_take(d, MOD_ADD);
    Op *op = decode_scalar(d, compute, TYPE_B32, TYPE_B32, TYPE_B32, in_parts || accumulates ? TYPE_B32 : TYPE_NONE);

    decode_require(d, d->form->type_count == (operation == VIDEO_SET ? 2 : 3));
    if (operation == VIDEO_SET)
        op->mode = decode_choice(d, MOD_EQ, MOD_NE, MOD_LT, MOD_LE, MOD_GT, MOD_GE);
    else if (operation == VIDEO_SHIFT)
        op->mode = decode_choice(d, MOD_CLAMP, MOD_WRAP);
    else if (in_parts)
        decode_take(d, MOD_SAT);
}
