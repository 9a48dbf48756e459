/* Comparison and selection, lane by lane. */
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/format.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* The outcomes for which each comparison holds. */
static const uint8_t holds_for[MOD_COUNT] = {
    [MOD_EQ] = EQUAL,
    [MOD_NE] = LESS | GREATER,
    [MOD_LT] = LESS,
    [MOD_LE] = LESS | EQUAL,
    [MOD_GT] = GREATER,
    [MOD_GE] = GREATER | EQUAL,
    [MOD_LO] = LESS,
    [MOD_LS] = LESS | EQUAL,
    [MOD_HI] = GREATER,
    [MOD_HS] = GREATER | EQUAL,
    [MOD_EQU] = EQUAL | UNORDERED,
    [MOD_NEU] = LESS | GREATER | UNORDERED,
    [MOD_LTU] = LESS | UNORDERED,
    [MOD_LEU] = LESS | EQUAL | UNORDERED,
    [MOD_GTU] = GREATER | UNORDERED,
    [MOD_GEU] = GREATER | EQUAL | UNORDERED,
    [MOD_NUM] = LESS | EQUAL | GREATER,
    [MOD_NAN] = UNORDERED,
};

static PtxType compared_type(const PtxForm *form)
{
    return form->types[form->op == OP_SETP ? 0 : 1];
}

static bool is_pair(PtxType type)
{
    return type == TYPE_F16X2 || type == TYPE_BF16X2;
}

static unsigned outcome(const PtxForm *form, uint64_t a, uint64_t b)
{
    PtxType type = compared_type(form);

    if (ptx_type_class(type) == CLASS_FLOAT) {
        double x = format_read(type, a, ptx_has(form, MOD_FTZ)), y = format_read(type, b, ptx_has(form, MOD_FTZ));
        return x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
    }

    uint64_t sign = ptx_type_class(type) == CLASS_SIGNED ? (uint64_t)1 << (ptx_type_bits(type) - 1) : 0;
    return (a ^ sign) < (b ^ sign) ? LESS : a == b ? EQUAL : GREATER;
}

static bool combine(const PtxForm *form, bool truth, bool other)
{
    if (ptx_has(form, MOD_AND))
        return truth && other;
    return ptx_has(form, MOD_OR) ? truth || other : truth != other;
}

/* The answer for a pair's low or high half; for other types the second answer is that of the opposite comparison. */
static bool answer(const Op *op, const uint64_t *arg, bool second)
{
    bool pair = is_pair(compared_type(op->form));
    unsigned shift = pair && second ? 16 : 0;
    bool truth = holds_for[op->mode] & outcome(op->form, arg[0] >> shift, arg[1] >> shift);

    return combine(op->form, truth != (second && !pair), arg[2]);
}

static uint64_t set_predicates(const Op *op, const uint64_t *arg)
{
    uint64_t first = word_of_bool(answer(op, arg, false));

    return op->out_count > 1 ? first | (uint64_t)word_of_bool(answer(op, arg, true)) << 32 : first;
}

static uint64_t set_value(const Op *op, const uint64_t *arg)
{
    const FloatFormat *format = format_of(op->form->types[0]);
    uint64_t truth = format ? format_round(format, 1, MOD_RN, false) : UINT32_MAX;

    if (!is_pair(compared_type(op->form)))
        return answer(op, arg, false) ? truth : 0;
    return (answer(op, arg, false) ? truth & 0xffff : 0) | (answer(op, arg, true) ? truth << 16 : 0);
}

static Op *decode_two_predicates(Decoder *d, PtxType type, bool combined)
{
    const PtxOperand *pair = decode_operand(d, 0);
    SimValue args[3] = {decode_input(d, 1, type), decode_input(d, 2, type)};

    if (combined)
        args[2] = decode_input(d, 3, TYPE_PRED);

    SimValue both = {decode_result(d, &pair->items[0], TYPE_PRED).low, decode_result(d, &pair->items[1], TYPE_PRED).low,
                     64};
    return decode_compute(d, set_predicates, both, args, combined ? 3 : 2);
}

void compare_decode(Decoder *d)
{
    PtxType type = compared_type(d->form);
    PtxModifier comparison = d->form->modifier_count ? d->form->modifiers[0] : MOD_UNKNOWN;
    PtxType third = decode_choice(d, MOD_AND, MOD_OR, MOD_XOR) != MOD_UNKNOWN ? TYPE_PRED : TYPE_NONE;
    Op *op;

    decode_require(d, holds_for[comparison] && decode_take(d, comparison));
    decode_require(d,
                   type_is_integer(type) || is_pair(type) || type_among(type, TYPE_F16, TYPE_BF16, TYPE_F32, TYPE_F64));
    decode_take(d, MOD_FTZ);
    if (d->form->op == OP_SET)
        op = decode_scalar(d, set_value, d->form->types[0], type, type, third);
    else if (decode_operand(d, 0)->kind == OPERAND_PAIR)
        op = decode_two_predicates(d, type, third != TYPE_NONE);
    else
        op = decode_scalar(d, set_predicates, TYPE_PRED, type, type, third);
    op->mode = comparison;
}

static uint64_t select_value(const Op *op, const uint64_t *arg)
{
    bool first = op->form->op == OP_SELP ? arg[2] != 0 : outcome(op->form, arg[2], 0) & (GREATER | EQUAL);

    return first ? arg[0] : arg[1];
}

void select_decode(Decoder *d)
{
    PtxType type = d->form->types[0], chooser = d->form->op == OP_SELP ? TYPE_PRED : d->form->types[1];

    if (chooser == TYPE_F32)
        decode_take(d, MOD_FTZ);
    decode_require(d, type_among(chooser, TYPE_PRED, TYPE_S32, TYPE_F32) && ptx_type_bits(type) >= 16);

    Op *op = decode_scalar(d, select_value, type, type, type, chooser);
    op->taint = TAINT_MOVE;
    op->control_inputs = ptx_type_bits(type) > 32 ? 1 << 4 : 1 << 2;
}
