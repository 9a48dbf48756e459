/* Arithmetic on ranges. Bounds are computed in 128 bits and then wrapped, so nothing is assumed not to overflow. */
#include "compiler/analysis/range.h"

typedef __int128 Wide;

typedef struct {
    Wide low, high;
} Bounds;

Range range_any(unsigned bits)
{
    int64_t most = (int64_t)(low_mask(bits) >> 1);

    return (Range){-most - 1, most, .bits = bits};
}

Range range_constant(unsigned bits, uint64_t constant)
{
    int64_t value = sign_extend(constant, bits);

    return (Range){value, value, low_mask(bits), constant & low_mask(bits), .bits = bits};
}

unsigned range_low_known(Range range)
{
    return range.known == UINT64_MAX ? 64 : (unsigned)__builtin_ctzll(~range.known);
}

static unsigned low_zeros(Range range)
{
    return MIN(range_low_known(range), range.ones ? (unsigned)__builtin_ctzll(range.ones) : 64);
}

/* Lets the bits narrow the interval and the interval tell of the high bits. If they contradict each other the code
 * cannot run, and any answer will do. */
static Range tighten(Range range)
{
    uint64_t all = low_mask(range.bits), sign = all ^ all >> 1, step = low_mask(range_low_known(range));

    range.known &= all;
    range.ones &= range.known;

    uint64_t open = all & ~range.known;
    Wide low = MAX(range.low, sign_extend(range.ones | (open & sign), range.bits));
    Wide high = MIN(range.high, sign_extend(range.ones | (open & ~sign), range.bits));
    low += (range.ones - (uint64_t)low) & step & all;
    high -= ((uint64_t)high - range.ones) & step & all;
    if (low > high)
        return range;
    range.low = (int64_t)low;
    range.high = (int64_t)high;

    uint64_t differ = (uint64_t)(range.low ^ range.high);
    uint64_t common = all & (differ ? ~low_mask(64 - (unsigned)__builtin_clzll(differ)) : all);
    range.ones |= (uint64_t)range.low & common & ~range.known;
    range.known |= common;
    return range;
}

static Range wrap(unsigned bits, Wide low, Wide high)
{
    Range range = range_any(bits);
    Wide first = sign_extend((uint64_t)low, bits), width;

    if (!__builtin_sub_overflow(high, low, &width) && width <= range.high - first) {
        range.low = (int64_t)first;
        range.high = (int64_t)(first + width);
    }
    return range;
}

Range range_between(unsigned bits, Wide low, Wide high)
{
    return tighten(wrap(bits, low, high));
}

static Range with_bits(Range range, uint64_t known, uint64_t ones)
{
    range.ones = (range.ones & ~known) | (ones & known);
    range.known |= known;
    return tighten(range);
}

static Bounds bounds(Range range, bool is_signed)
{
    Wide modulus = (Wide)1 << range.bits;

    if (is_signed || range.low >= 0)
        return (Bounds){range.low, range.high};
    return range.high < 0 ? (Bounds){range.low + modulus, range.high + modulus} : (Bounds){0, modulus - 1};
}

Range range_absolute(Range range)
{
    if (!range.base)
        return range;

    uint64_t align = range.base->space == SPACE_PARAM ? BUFFER_ALIGN : range.base->align;
    return with_bits(range_any(range.bits), range.known & (align - 1), range.ones);
}

static bool have_same_base(Range a, Range b)
{
    return a.base == b.base && (!a.base || a.is_generic == b.is_generic);
}

Range range_join(Range a, Range b)
{
    if (!a.bits || !b.bits)
        return a.bits ? a : b;
    if (!have_same_base(a, b)) {
        a = range_absolute(a);
        b = range_absolute(b);
    }

    uint64_t known = a.known & b.known & ~(a.ones ^ b.ones);
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high), known, a.ones & known, a.base, a.bits, a.is_generic};
}

bool range_contains(Range outer, Range inner)
{
    if (!outer.base)
        inner = range_absolute(inner);
    return have_same_base(outer, inner) && outer.low <= inner.low && inner.high <= outer.high &&
           !(outer.known & (~inner.known | (outer.ones ^ inner.ones)));
}

Range range_clip(Range range, Wide low, Wide high)
{
    low = MAX(low, range.low);
    high = MIN(high, range.high);
    if (low > high)
        return range;
    range.low = (int64_t)low;
    range.high = (int64_t)high;
    return tighten(range);
}

static Range sum(Range a, Range b, bool subtracts)
{
    uint64_t known = low_mask(MIN(range_low_known(a), range_low_known(b)));
    Range result = subtracts ? wrap(a.bits, (Wide)a.low - b.high, (Wide)a.high - b.low)
                             : wrap(a.bits, (Wide)a.low + b.low, (Wide)a.high + b.high);

    return with_bits(result, known, subtracts ? a.ones - b.ones : a.ones + b.ones);
}

static Range product(Range a, Range b)
{
    Wide corners[] = {(Wide)a.low * b.low, (Wide)a.low * b.high, (Wide)a.high * b.low, (Wide)a.high * b.high};
    Wide low = MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3]));
    Wide high = MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3]));
    unsigned known = MIN(range_low_known(a) + low_zeros(b), range_low_known(b) + low_zeros(a));

    return with_bits(wrap(a.bits, low, high), low_mask(known), a.ones * b.ones);
}

static Range high_product(const IrInstr *instr, Range a, Range b)
{
    Bounds x = bounds(a, instr->is_signed), y = bounds(b, instr->is_signed);

    if (x.low < 0 || y.low < 0)
        return range_any(a.bits);
    return range_between(a.bits, (Wide)((unsigned __int128)x.low * (unsigned __int128)y.low >> a.bits),
                         (Wide)((unsigned __int128)x.high * (unsigned __int128)y.high >> a.bits));
}

static Range quotient(const IrInstr *instr, Range a, Range b)
{
    Bounds x = bounds(a, instr->is_signed), y = bounds(b, instr->is_signed);

    if (y.low <= 0)
        return range_any(a.bits);
    if (instr->op == IR_DIV)
        return range_between(a.bits, x.low / (x.low < 0 ? y.low : y.high), x.high / (x.high < 0 ? y.high : y.low));
    return range_between(a.bits, x.low < 0 ? 1 - y.high : 0, x.low < 0 ? y.high - 1 : MIN(x.high, y.high - 1));
}

static Range extreme(const IrInstr *instr, Range a, Range b)
{
    Bounds x = bounds(a, instr->is_signed), y = bounds(b, instr->is_signed);
    Range either = range_join(a, b);

    return with_bits(instr->op == IR_MIN ? wrap(a.bits, MIN(x.low, y.low), MIN(x.high, y.high))
                                         : wrap(a.bits, MAX(x.low, y.low), MAX(x.high, y.high)),
                     either.known, either.ones);
}

static bool are_disjoint(Range a, Range b)
{
    return ((a.known & ~a.ones) | (b.known & ~b.ones)) == low_mask(a.bits);
}

static Range masked(Range a, Range b)
{
    Range result = range_any(a.bits);

    /* Clearing low bits is rounding down. */
    if (range_is_constant(b) && b.low < 0 && (~b.low & -(uint64_t)b.low) == 0)
        result = wrap(a.bits, a.low & b.low, a.high & b.low);
    else if (a.low >= 0 || b.low >= 0)
        result = wrap(a.bits, 0, MIN(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high));
    return with_bits(result, (a.known & ~a.ones) | (b.known & ~b.ones) | (a.ones & b.ones), a.ones & b.ones);
}

static Range bitwise(IrOp op, Range a, Range b)
{
    if (op == IR_AND)
        return masked(a, b);
    if (op == IR_XOR && range_is_constant(b) && b.low == -1)
        return with_bits(wrap(a.bits, ~a.high, ~a.low), a.known, ~a.ones);

    Range result = are_disjoint(a, b) ? sum(a, b, false) : range_any(a.bits);
    if (op == IR_OR)
        return with_bits(result, (a.known & b.known) | a.ones | b.ones, a.ones | b.ones);
    return with_bits(result, a.known & b.known, a.ones ^ b.ones);
}

static Range shift_right(Range a, Range amount, bool is_signed)
{
    Bounds x = bounds(a, is_signed), by = bounds(amount, false);
    unsigned least = (unsigned)MIN(by.low, a.bits), most = (unsigned)MIN(by.high, a.bits);
    Range result = wrap(a.bits, x.low >> (x.low < 0 ? least : most), x.high >> (x.high < 0 ? most : least));

    return least == most && least < a.bits ? with_bits(result, a.known >> least, a.ones >> least) : tighten(result);
}

static Range shift_left(Range a, Range amount)
{
    Bounds by = bounds(amount, false);

    if (by.high >= a.bits - 1)
        return with_bits(range_any(a.bits), low_mask(low_zeros(a)), 0);

    Range result =
        product(a, with_bits(wrap(a.bits, (Wide)1 << by.low, (Wide)1 << by.high), low_mask((unsigned)by.low), 0));
    return by.low == by.high ? with_bits(result, a.known << by.low, a.ones << by.low) : result;
}

static Range resized(Range a, unsigned bits, bool is_signed)
{
    Bounds x = bounds(a, is_signed || bits < a.bits);

    return with_bits(wrap(bits, x.low, x.high), a.known, a.ones);
}

static Range comparison(const IrInstr *instr, Range a, Range b)
{
    Bounds x = bounds(a, instr->is_signed), y = bounds(b, instr->is_signed);
    bool always, never;

    if (instr->op == IR_EQ || instr->op == IR_NE) {
        bool equal = a.low == a.high && b.low == b.high && a.low == b.low;
        bool apart = a.high < b.low || b.high < a.low || (a.known & b.known & (a.ones ^ b.ones));

        always = instr->op == IR_EQ ? equal : apart;
        never = instr->op == IR_EQ ? apart : equal;
    } else {
        always = x.high < y.low + (instr->op == IR_LE);
        never = x.low >= y.high + (instr->op == IR_LE);
    }
    return always || never ? range_constant(1, always) : range_any(1);
}

static Range compute_plain(const IrInstr *instr, const Range *args)
{
    unsigned bits = instr->results[0]->bits;

    switch (instr->op) {
    case IR_ADD:
    case IR_SUB:
        return sum(args[0], args[1], instr->op == IR_SUB);
    case IR_MUL:
        return product(args[0], args[1]);
    case IR_MULHI:
        return high_product(instr, args[0], args[1]);
    case IR_DIV:
    case IR_REM:
        return quotient(instr, args[0], args[1]);
    case IR_MIN:
    case IR_MAX:
        return extreme(instr, args[0], args[1]);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return bitwise(instr->op, args[0], args[1]);
    case IR_SHL:
        return shift_left(args[0], args[1]);
    case IR_SHR:
        return shift_right(args[0], args[1], instr->is_signed);
    case IR_RESIZE:
        return resized(args[0], bits, instr->is_signed);
    case IR_EXTRACT:
        return masked(shift_right(args[0], args[1], false), range_constant(bits, low_mask((unsigned)args[2].ones)));
    default:
        return ir_is_compare(instr->op) ? comparison(instr, args[0], args[1]) : range_any(bits);
    }
}

/* Offsets that order their addresses as they order themselves. */
static bool is_small_offset(Range range)
{
    return range.low >= 0 && range.high < 1 << 24;
}

/* Whether the operation can be done on the offsets, and what the result is an offset from. */
static bool keeps_offsets(const IrInstr *instr, const Range *args, const PtxVariable **base)
{
    const PtxVariable *left = args[0].base, *right = instr->arg_count > 1 ? args[1].base : NULL;
    bool are_alike = instr->arg_count > 1 && have_same_base(args[0], args[1]);

    *base = left == right ? NULL : left ? left : right;
    switch (instr->op) {
    case IR_ADD:
        return !left || !right;
    case IR_SUB:
        return !right || are_alike;
    case IR_OR:
        return left && !right && are_disjoint(range_absolute(args[0]), args[1]);
    case IR_RESIZE:
        return left && left->space == SPACE_SHARED && instr->results[0]->bits >= 32;
    case IR_EQ:
    case IR_NE:
        return are_alike;
    case IR_LT:
    case IR_LE:
        return are_alike && is_small_offset(args[0]) && is_small_offset(args[1]);
    default:
        return false;
    }
}

static bool is_any(const Range *range)
{
    return !range->known && !range->base && range->low == range_any(range->bits).low && range->high == ~range->low;
}

/* Most of a kernel works on data of which nothing is known. */
static bool stays_unknown(const IrInstr *instr, const Range *args)
{
    return (instr->op == IR_ADD || instr->op == IR_SUB || instr->op == IR_XOR) && !args[0].base && !args[1].base &&
           (is_any(&args[0]) || is_any(&args[1]));
}

Range range_compute(const IrInstr *instr, const Range *args)
{
    if (stays_unknown(instr, args))
        return range_any(instr->results[0]->bits);

    const PtxVariable *base;
    Range plain[4] = {0};
    uint64_t constants[4], result;
    bool all_constant = true;

    if (instr->op == IR_SELECT)
        return range_is_constant(args[0]) ? args[args[0].ones ? 1 : 2] : range_join(args[1], args[2]);

    bool on_offsets = keeps_offsets(instr, args, &base);
    for (unsigned i = 0; i < instr->arg_count; i++) {
        plain[i] = on_offsets ? args[i] : range_absolute(args[i]);
        plain[i].base = NULL;
        constants[i] = (uint64_t)plain[i].low & low_mask(plain[i].bits);
        all_constant &= range_is_constant(plain[i]);
    }

    Range range = all_constant && ir_evaluate(instr, constants, &result)
                      ? range_constant(instr->results[0]->bits, result)
                      : compute_plain(instr, plain);
    /* An address that may lie below its array may wrap, so its wider form is only known to be near the array's. */
    if (on_offsets && instr->op == IR_RESIZE && range.bits > args[0].bits && !is_small_offset(args[0]))
        range = with_bits(wrap(range.bits, -((Wide)1 << args[0].bits), (Wide)1 << args[0].bits), args[0].known,
                          args[0].ones);
    range.base = on_offsets ? base : NULL;
    range.is_generic = range.base && args[args[0].base ? 0 : 1].is_generic;
    return range;
}

Range range_assume(const IrInstr *compare, bool truth, unsigned index, Range range, Range other)
{
    if (!have_same_base(range, other))
        return range;
    if (compare->op == IR_EQ || compare->op == IR_NE) {
        if (truth == (compare->op == IR_EQ))
            return range_clip(range, other.low, other.high);
        if (other.low != other.high)
            return range;
        return range_clip(range, (Wide)range.low + (range.low == other.low),
                          (Wide)range.high - (range.high == other.low));
    }

    bool is_below = truth == (index == 0);
    int strict = truth == (compare->op == IR_LT);
    if (range.base && !(is_small_offset(range) && is_small_offset(other)))
        return range;
    if (!compare->is_signed && (other.low < 0 || (!is_below && range.low < 0)))
        return range;
    if (is_below)
        return range_clip(range, compare->is_signed ? range.low : 0, (Wide)other.high - strict);
    return range_clip(range, (Wide)other.low + strict, range.high);
}
