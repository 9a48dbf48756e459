/* Integer arithmetic, lane by lane. */
#include "agent/sim/ops/families.h"

typedef __int128 Signed128;
typedef unsigned __int128 Unsigned128;

static Signed128 number(const Op *op, uint64_t value)
{
    value = extend_bits(value, op->bits, op->is_signed);
    return op->is_signed ? (Signed128)(int64_t)value : (Signed128)value;
}

static uint64_t finish(const Op *op, Signed128 value)
{
    return (uint64_t)(ptx_has(op->form, MOD_SAT) ? MAX(MIN(value, INT32_MAX), INT32_MIN) : value);
}

static uint64_t add(const Op *op, const uint64_t *arg)
{
    return finish(op, number(op, arg[0]) + number(op, arg[1]));
}

static uint64_t subtract(const Op *op, const uint64_t *arg)
{
    return finish(op, number(op, arg[0]) - number(op, arg[1]));
}

/* The part of the product that .lo, .hi or .wide asks for. */
static uint64_t multiply(const Op *op, const uint64_t *arg)
{
    Unsigned128 product = (Unsigned128)number(op, arg[0]) * (Unsigned128)number(op, arg[1]);

    return (uint64_t)(op->mode == MOD_HI ? product >> op->bits : product);
}

static uint64_t multiply_24(const Op *op, const uint64_t *arg)
{
    uint64_t product = extend_bits(arg[0], 24, op->is_signed) * extend_bits(arg[1], 24, op->is_signed);

    return op->mode == MOD_HI ? product >> 16 : product;
}

static uint64_t multiply_add(const Op *op, const uint64_t *arg)
{
    uint64_t product = op->form->op == OP_MAD24 ? multiply_24(op, arg) : multiply(op, arg);

    return op->mode == MOD_WIDE ? product + arg[2] : finish(op, number(op, product) + number(op, arg[2]));
}

static uint64_t divide(const Op *op, const uint64_t *arg)
{
    if (!arg[1])
        return UINT64_MAX;
    if (!op->is_signed)
        return op->form->op == OP_DIV ? arg[0] / arg[1] : arg[0] % arg[1];

    int64_t a = (int64_t)number(op, arg[0]), b = (int64_t)number(op, arg[1]);
    if (b == -1)
        return op->form->op == OP_DIV ? -(uint64_t)a : 0;
    return (uint64_t)(op->form->op == OP_DIV ? a / b : a % b);
}

static uint64_t absolute(const Op *op, const uint64_t *arg)
{
    return number(op, arg[0]) < 0 ? -arg[0] : arg[0];
}

static uint64_t negate(const Op *op, const uint64_t *arg)
{
    return (uint64_t)-number(op, arg[0]);
}

static uint64_t extreme(const Op *op, const uint64_t *arg)
{
    Signed128 a = number(op, arg[0]), b = number(op, arg[1]), result = op->form->op == OP_MIN ? MIN(a, b) : MAX(a, b);

    return ptx_has(op->form, MOD_RELU) && result < 0 ? 0 : (uint64_t)result;
}

static uint64_t add_difference(const Op *op, const uint64_t *arg)
{
    return arg[2] + (number(op, arg[0]) < number(op, arg[1]) ? arg[1] - arg[0] : arg[0] - arg[1]);
}

static uint64_t on_halves(const Op *op, const uint64_t *arg)
{
    Scalar scalar = op->form->op == OP_ADD ? add : extreme;
    uint64_t high[2] = {arg[0] >> 16, arg[1] >> 16};

    return (scalar(op, arg) & 0xffff) | scalar(op, high) << 16;
}

static uint64_t dot_product(const Op *op, const uint64_t *arg)
{
    unsigned a_bits = op->form->op == OP_DP2A ? 16 : 8, first_byte = op->mode == MOD_HI ? 2 : 0;
    uint64_t sum = arg[2];

    for (unsigned i = 0; i < 32 / a_bits; i++)
        sum += extend_bits(arg[0] >> i * a_bits, a_bits, op->is_signed) *
               extend_bits(arg[1] >> (first_byte + i) * 8, 8, op->form->types[1] == TYPE_S32);
    return sum;
}

static void decode_pairs(Decoder *d, PtxType type)
{
    decode_require(d, d->form->op == OP_ADD || d->form->op == OP_MIN || d->form->op == OP_MAX);
    if (d->form->op != OP_ADD)
        decode_take(d, MOD_RELU);

    Op *op = decode_scalar(d, on_halves, type, type, type);
    op->bits = 16;
    op->is_signed = type == TYPE_S16X2;
    op->taint = TAINT_HALVES;
}

static void decode_product(Decoder *d, PtxType type)
{
    PtxOpcode opcode = d->form->op;
    PtxModifier part = decode_choice(d, MOD_LO, MOD_HI, MOD_WIDE);
    PtxType result = part != MOD_WIDE ? type : ptx_type_bits(type) == 16 ? TYPE_B32 : TYPE_B64;
    Op *op;

    decode_require(d, part != MOD_UNKNOWN && (part != MOD_WIDE || ptx_type_bits(type) < 64));
    if (opcode == OP_MUL || opcode == OP_MUL24) {
        op = decode_scalar(d, opcode == OP_MUL ? multiply : multiply_24, result, type, type);
    } else {
        if (type == TYPE_S32 && part == MOD_HI)
            decode_take(d, MOD_SAT);
        op = decode_scalar(d, multiply_add, result, type, type, result);
    }
    op->mode = part;
    op->taint = TAINT_PRODUCT;
}

static void decode_sum(Decoder *d, PtxType type)
{
    bool saturates = type == TYPE_S32 && decode_take(d, MOD_SAT);

    decode_scalar(d, d->form->op == OP_ADD ? add : subtract, type, type, type)->taint = saturates ? TAINT_MIX
                                                                                        : d->form->op == OP_SUB
                                                                                            ? TAINT_DIFFERENCE
                                                                                            : TAINT_CARRY;
}

void integer_decode(Decoder *d)
{
    PtxType type = d->form->types[0];

    if (type == TYPE_S16X2 || type == TYPE_U16X2) {
        decode_pairs(d, type);
        return;
    }
    decode_require(d, type_among(type, TYPE_S16, TYPE_U16, TYPE_S32, TYPE_U32, TYPE_S64, TYPE_U64));
    switch (d->form->op) {
    case OP_ADD:
    case OP_SUB:
        decode_sum(d, type);
        break;
    case OP_MUL:
    case OP_MAD:
    case OP_MUL24:
    case OP_MAD24:
        decode_product(d, type);
        break;
    case OP_DIV:
    case OP_REM:
        decode_scalar(d, divide, type, type, type);
        break;
    case OP_ABS:
    case OP_NEG:
        decode_scalar(d, d->form->op == OP_ABS ? absolute : negate, type, type);
        break;
    case OP_MIN:
    case OP_MAX:
        decode_take(d, MOD_RELU);
        decode_scalar(d, extreme, type, type, type);
        break;
    case OP_SAD:
        decode_scalar(d, add_difference, type, type, type, type);
        break;
    case OP_DP2A:
        decode_scalar(d, dot_product, TYPE_B32, TYPE_B32, TYPE_B32, TYPE_B32)->mode = decode_choice(d, MOD_LO, MOD_HI);
        break;
    case OP_DP4A:
        decode_scalar(d, dot_product, TYPE_B32, TYPE_B32, TYPE_B32, TYPE_B32);
        break;
    default:
        d->refused = true;
    }
}

/* The arguments are the carry flag and then the instruction's own. As in the hardware, a subtraction adds the
 * complement, so the flag that it leaves and expects is the inverse of a borrow. */
static Unsigned128 chained_sum(const Op *op, const uint64_t *arg)
{
    uint64_t mask = low_bits(op->bits);

    switch (op->form->op) {
    case OP_SUB:
    case OP_SUBC:
        return (Unsigned128)arg[1] + (~arg[2] & mask) + arg[0];
    case OP_MAD:
    case OP_MADC:
        return (Unsigned128)(multiply(op, arg + 1) & mask) + arg[3] + arg[0];
    default:
        return (Unsigned128)arg[1] + arg[2] + arg[0];
    }
}

static uint64_t chained_result(const Op *op, const uint64_t *arg)
{
    return (uint64_t)chained_sum(op, arg);
}

static uint64_t chained_carry(const Op *op, const uint64_t *arg)
{
    return (uint64_t)(chained_sum(op, arg) >> op->bits);
}

void carry_decode(Decoder *d)
{
    PtxOpcode opcode = d->form->op;
    PtxType type = d->form->types[0];
    bool chained = opcode == OP_ADDC || opcode == OP_SUBC || opcode == OP_MADC;
    unsigned count = opcode == OP_MAD || opcode == OP_MADC ? 4 : 3;
    PtxModifier part = count == 4 ? decode_choice(d, MOD_LO, MOD_HI) : MOD_LO;
    SimValue args[4] = {chained ? decode_carry(d) : decode_constant(d, opcode == OP_SUB, 32)};

    decode_require(d, chained || opcode == OP_ADD || opcode == OP_SUB || opcode == OP_MAD);
    decode_require(d, part != MOD_UNKNOWN && type_among(type, TYPE_S32, TYPE_U32, TYPE_S64, TYPE_U64));
    for (unsigned i = 1; i < count; i++)
        args[i] = decode_input(d, i, type);

    SimValue result = decode_result(d, decode_operand(d, 0), type), carry = decode_temporary(d, 32);
    bool sets_carry = decode_take(d, MOD_CC);
    if (sets_carry)
        decode_compute(d, chained_carry, carry, args, count)->mode = part;
    decode_compute(d, chained_result, result, args, count)->mode = part;
    if (sets_carry)
        decode_move(d, decode_carry(d), carry);
}
