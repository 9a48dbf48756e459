/* Logic, shifts and bit fields, lane by lane. */
#include "agent/sim/ops/families.h"

static uint64_t logic(const Op *op, const uint64_t *arg)
{
    switch (op->form->op) {
    case OP_AND:
        return arg[0] & arg[1];
    case OP_OR:
        return arg[0] | arg[1];
    case OP_XOR:
        return arg[0] ^ arg[1];
    case OP_NOT:
        return ~arg[0];
    default:
        return !arg[0];
    }
}

static uint64_t look_up(const Op *op, const uint64_t *arg)
{
    uint64_t result = 0;

    for (unsigned row = 0; row < 8; row++)
        if (arg[3] >> row & 1)
            result |= (row & 4 ? arg[0] : ~arg[0]) & (row & 2 ? arg[1] : ~arg[1]) & (row & 1 ? arg[2] : ~arg[2]);
    return result & low_bits(op->bits);
}

static uint64_t shift(const Op *op, const uint64_t *arg)
{
    if (op->form->op == OP_SHR && op->is_signed)
        return (uint64_t)((int64_t)extend_bits(arg[0], op->bits, true) >> MIN(arg[1], 63));
    if (arg[1] >= op->bits)
        return 0;
    return op->form->op == OP_SHL ? arg[0] << arg[1] : arg[0] >> arg[1];
}

/* A bit count under .clamp or .wrap. */
static unsigned bounded(const Op *op, uint64_t count)
{
    return ptx_has(op->form, MOD_CLAMP) ? MIN(count, 32) : count % 32;
}

static uint64_t funnel(const Op *op, const uint64_t *arg)
{
    uint64_t both = arg[1] << 32 | arg[0];

    return ptx_has(op->form, MOD_L) ? both << bounded(op, arg[2]) >> 32 : both >> bounded(op, arg[2]);
}

/* A mode stands for one of four ordinary selectors. */
static unsigned byte_selector(PtxModifier mode, uint64_t choice)
{
    static const uint16_t selectors[MOD_COUNT][4] = {
        [MOD_F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [MOD_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [MOD_RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [MOD_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [MOD_ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [MOD_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
    };

    return mode == MOD_UNKNOWN ? (unsigned)choice : selectors[mode][choice & 3];
}

static uint64_t permute(const Op *op, const uint64_t *arg)
{
    uint64_t both = arg[1] << 32 | arg[0], result = 0;
    unsigned selector = byte_selector(op->mode, arg[2]);

    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = both >> (selector & 7) * 8 & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t count_bits(const Op *op, const uint64_t *arg)
{
    if (op->form->op == OP_POPC)
        return (uint64_t)__builtin_popcountll(arg[0]);
    return arg[0] ? (unsigned)__builtin_clzll(arg[0]) - (64U - op->bits) : op->bits;
}

static uint64_t find_highest(const Op *op, const uint64_t *arg)
{
    bool negative = op->is_signed && arg[0] >> (op->bits - 1);
    uint64_t value = negative ? ~arg[0] & low_bits(op->bits) : arg[0];

    if (!value)
        return UINT32_MAX;

    unsigned position = 63U - (unsigned)__builtin_clzll(value);
    return ptx_has(op->form, MOD_SHIFTAMT) ? op->bits - 1U - position : position;
}

static uint64_t find_nth(const Op *op, const uint64_t *arg)
{
    int64_t offset = (int32_t)arg[2], left = offset < 0 ? -offset : offset;

    if (offset == 0)
        return arg[1] < op->bits && arg[0] >> arg[1] & 1 ? arg[1] : UINT32_MAX;
    for (uint64_t position = arg[1]; position<op->bits; position += offset> 0 ? 1 : UINT64_MAX)
        if (arg[0] >> position & 1 && --left == 0)
            return position;
    return UINT32_MAX;
}

static uint64_t reverse(const Op *op, const uint64_t *arg)
{
    uint64_t value = __builtin_bswap64(arg[0]);

    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    return value >> (64 - op->bits);
}

static uint64_t extract_field(const Op *op, const uint64_t *arg)
{
    unsigned position = arg[1] & 0xff, length = arg[2] & 0xff;
    uint64_t value = extend_bits(arg[0], op->bits, op->is_signed);

    if (length == 0 || (position >= 64 && !op->is_signed))
        return 0;
    value = op->is_signed ? (uint64_t)((int64_t)value >> MIN(position, 63)) : value >> position;
    return extend_bits(value, MIN(length, 64), op->is_signed);
}

static uint64_t insert_field(const Op *op, const uint64_t *arg)
{
    unsigned position = arg[2] & 0xff, length = arg[3] & 0xff;

    if (position >= op->bits)
        return arg[1];

    uint64_t field = low_bits(length) << position;
    return (arg[1] & ~field) | (arg[0] << position & field);
}

static uint64_t extend_field(const Op *op, const uint64_t *arg)
{
    return bounded(op, arg[1]) ? extend_bits(arg[0], bounded(op, arg[1]), op->is_signed) : 0;
}

static uint64_t make_mask(const Op *op, const uint64_t *arg)
{
    return low_bits(bounded(op, arg[1])) << bounded(op, arg[0]);
}

/* The op only moves the bits of its first `data_inputs` inputs about. */
static Op *moves_bits(Op *op, unsigned data_inputs)
{
    op->taint = TAINT_MOVE;
    op->control_inputs = (uint8_t)(UINT8_MAX << data_inputs);
    return op;
}

static void take_bound(Decoder *d)
{
    decode_require(d, decode_choice(d, MOD_CLAMP, MOD_WRAP) != MOD_UNKNOWN && ptx_type_bits(d->form->types[0]) == 32);
}

static bool decode_logic(Decoder *d, PtxType type)
{
    switch (d->form->op) {
    case OP_AND:
        decode_scalar(d, logic, type, type, type)->taint = TAINT_AND;
        return true;
    case OP_OR:
        decode_scalar(d, logic, type, type, type)->taint = TAINT_OR;
        return true;
    case OP_XOR:
        decode_scalar(d, logic, type, type, type)->taint = TAINT_BITWISE;
        return true;
    case OP_NOT:
        decode_scalar(d, logic, type, type)->taint = TAINT_BITWISE;
        return true;
    default:
        return false;
    }
}

void bitwise_decode(Decoder *d)
{
    PtxType type = d->form->types[0];
    unsigned words = ptx_type_bits(type) > 32 ? 2 : 1;

    if (!decode_require(d, type_is_integer(type) || type == TYPE_PRED) || decode_logic(d, type))
        return;
    decode_require(d, type != TYPE_PRED);
    switch (d->form->op) {
    case OP_CNOT:
        decode_scalar(d, logic, type, type);
        break;
    case OP_LOP3:
        decode_scalar(d, look_up, TYPE_B32, TYPE_B32, TYPE_B32, TYPE_B32, TYPE_B32)->taint = TAINT_BITWISE;
        break;
    case OP_SHL:
    case OP_SHR:
        moves_bits(decode_scalar(d, shift, type, type, TYPE_U32), words);
        break;
    case OP_SHF:
        take_bound(d);
        decode_require(d, decode_choice(d, MOD_L, MOD_R) != MOD_UNKNOWN);
        moves_bits(decode_scalar(d, funnel, type, type, type, TYPE_U32), 2);
        break;
    case OP_PRMT:
        moves_bits(decode_scalar(d, permute, TYPE_B32, TYPE_B32, TYPE_B32, TYPE_B32), 2)->mode =
            decode_choice(d, MOD_F4E, MOD_B4E, MOD_RC8, MOD_ECL, MOD_ECR, MOD_RC16);
        break;
    case OP_POPC:
    case OP_CLZ:
        decode_scalar(d, count_bits, TYPE_U32, type);
        break;
    case OP_BFIND:
        decode_take(d, MOD_SHIFTAMT);
        decode_scalar(d, find_highest, TYPE_U32, type);
        break;
    case OP_FNS:
        decode_scalar(d, find_nth, type, type, TYPE_U32, TYPE_S32);
        break;
    case OP_BREV:
        moves_bits(decode_scalar(d, reverse, type, type), words);
        break;
    case OP_BFE:
        moves_bits(decode_scalar(d, extract_field, type, type, TYPE_U32, TYPE_U32), words);
        break;
    case OP_BFI:
        moves_bits(decode_scalar(d, insert_field, type, type, type, TYPE_U32, TYPE_U32), 2 * words);
        break;
    case OP_SZEXT:
        take_bound(d);
        moves_bits(decode_scalar(d, extend_field, type, type, TYPE_U32), 1);
        break;
    default:
        take_bound(d);
        decode_scalar(d, make_mask, type, type, type);
    }
}
