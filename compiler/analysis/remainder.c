/* For a few values of x, each is tried. For many, the unsigned multiplier is checked against its error bound. */
#include "compiler/analysis/remainder.h"

enum { MAX_TRIED = 128, MAX_DEPTH = 8 };

/* False unless `value` is made of `root` and constants alone. */
static bool evaluate(const IrValue *value, const IrValue *root, uint64_t given, unsigned depth, uint64_t *result)
{
    const IrInstr *def = value->def;
    uint64_t args[4];

    *result = value == root ? given & low_mask(root->bits) : value->constant;
    if (value == root || ir_is_constant(value))
        return true;
    if (!def || !ir_is_arithmetic(def->op) || depth == MAX_DEPTH)
        return false;
    for (unsigned i = 0; i < def->arg_count; i++)
        if (!evaluate(def->args[i], root, given, depth + 1, &args[i]))
            return false;
    return ir_evaluate(def, args, result);
}

static Range try_each(const IrInstr *instr, const IrValue *root, Range roots, Range range)
{
    Range results = {0};
    uint64_t result;

    for (__int128 x = roots.low; x <= roots.high; x++) {
        if (!evaluate(instr->results[0], root, (uint64_t)x, 0, &result))
            return range;
        results = range_join(results, range_constant(range.bits, result));
    }
    return results;
}

static const IrValue *strip_shift(const IrValue *value, uint64_t *shift)
{
    const IrInstr *def = ir_defined_by(value, IR_SHR);

    if (!def || def->is_signed || !ir_is_constant(def->args[1]))
        return value;
    *shift += def->args[1]->constant;
    return def->args[0];
}

/* Whether q = x * m >> shift is x / divisor for every word x. */
static bool is_quotient(const IrValue *q, const IrValue *x, uint64_t divisor)
{
    const IrInstr *narrowing = ir_defined_by(q, IR_RESIZE);
    uint64_t shift = narrowing ? 0 : 32;
    const IrInstr *product =
        ir_defined_by(strip_shift(narrowing ? narrowing->args[0] : q, &shift), narrowing ? IR_MUL : IR_MULHI);

    if (!product || product->is_signed || !ir_is_constant(product->args[1]) ||
        product->args[1]->constant > UINT32_MAX || shift > 63)
        return false;

    const IrInstr *widening = ir_defined_by(product->args[0], IR_RESIZE);
    if (narrowing ? !widening || widening->is_signed || widening->args[0] != x || widening->results[0]->bits != 64
                  : product->args[0] != x)
        return false;

    __int128 error = (__int128)product->args[1]->constant * divisor - ((__int128)1 << shift);
    return error >= 0 && error * UINT32_MAX < (__int128)1 << shift;
}

Range remainder_narrow(const Ranges *ranges, const IrInstr *instr, Range range)
{
    unsigned side = instr->op == IR_SUB || ir_defined_by(instr->args[1], IR_MUL);
    const IrInstr *multiple = ir_defined_by(instr->args[side], IR_MUL);
    IrValue *x = instr->args[!side];
    int64_t added;

    if (!multiple || !ir_is_constant(multiple->args[1]) || !x->def || range.base || range.low == range.high)
        return range;

    int64_t factor = sign_extend(multiple->args[1]->constant, x->bits);
    uint64_t divisor = instr->op == IR_SUB ? (uint64_t)factor : -(uint64_t)factor;
    if (divisor < 3 || divisor > INT32_MAX)
        return range;
    if (x->bits == 32 && is_quotient(multiple->args[0], x, divisor))
        return range_clip(range, 0, divisor - 1);

    const IrValue *root = ranges_strip_addends(x, &added);
    Range roots = ranges_in(ranges, root, instr->block);
    return !roots.base && (__int128)roots.high - roots.low < MAX_TRIED ? try_each(instr, root, roots, range) : range;
}
