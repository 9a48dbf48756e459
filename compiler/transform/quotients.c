/* Each step is read as floor(x * scale / 2^shift). With d = ceil(2^shift / scale), that is x / d as long as
 * x * (d * scale - 2^shift) stays below 2^shift. */
#include "compiler/transform/quotients.h"

#include "compiler/transform/simplify.h"

/* With these, and x within a word, 128 bits hold every product. */
enum { MAX_SHIFT = 94, MAX_SCALE_BITS = 66 };

typedef struct {
    IrValue *x; /* NULL if the value is no such fraction */
    __int128 scale;
    unsigned shift;
    int64_t most; /* of x */
} Fraction;

static Fraction start_product(const Ranges *ranges, const IrInstr *product)
{
    IrValue *x = product->args[0];
    const IrInstr *wider = ir_defined_by(x, IR_RESIZE);
    uint64_t factor = product->args[1]->constant;
    unsigned bits = x->bits;

    x = wider && wider->args[0]->bits == 32 && bits == 64 ? wider->args[0] : x;

    Range range = ranges_in(ranges, x, product->block);
    if (!ir_is_constant(product->args[1]) || bits < 32 || !range_is_natural(range) || range.high > INT32_MAX)
        return (Fraction){0};
    return (Fraction){x, product->is_signed ? (__int128)sign_extend(factor, bits) : (__int128)factor,
                      product->op == IR_MULHI ? bits : 0, range.high};
}

static __int128 at_most(Fraction f)
{
    return f.most * f.scale >> f.shift;
}

static Fraction plus_x(Fraction f)
{
    f.scale += (__int128)1 << f.shift;
    return f;
}

/* The front end adds x where the scale does not fit a word, and adds a sign bit that is zero here. */
static Fraction follow_sum(const Fraction *known, const IrValue *left, const IrValue *right)
{
    Fraction f = known[left->id], other = known[right->id];
    const IrInstr *half = ir_defined_by(right, IR_SHR), *rest = half ? ir_defined_by(half->args[0], IR_SUB) : NULL;

    if (!f.x || (other.x && other.scale >= 0 && !at_most(other)))
        return f;
    if (right == f.x)
        return plus_x(f);
    /* f + (x - f) / 2 */
    if (!rest || !ir_equals(half->args[1], 1) || rest->args[0] != f.x || rest->args[1] != left || f.scale < 0 ||
        f.scale > (__int128)1 << f.shift)
        return (Fraction){0};
    f = plus_x(f);
    f.shift++;
    return f;
}

static Fraction follow(const Ranges *ranges, const Fraction *known, const IrInstr *instr)
{
    Fraction f = known[instr->args[0]->id];

    if (instr->op == IR_MUL || instr->op == IR_MULHI)
        return start_product(ranges, instr);
    if (instr->op == IR_ADD) {
        f = follow_sum(known, instr->args[0], instr->args[1]);
        return f.x ? f : follow_sum(known, instr->args[1], instr->args[0]);
    }
    if (instr->op == IR_SHR && ir_is_constant(instr->args[1]) && instr->args[1]->constant < instr->args[0]->bits)
        f.shift += (unsigned)instr->args[1]->constant;
    else if (instr->op != IR_RESIZE)
        return (Fraction){0};
    return f.scale < 0 ? (Fraction){0} : f;
}

/* The value moves one way as x grows, so if it has not wrapped at the largest x, it never has. */
static bool fits(Fraction f, unsigned bits)
{
    __int128 limit = (__int128)1 << (bits - 1);

    return f.shift <= MAX_SHIFT && f.scale < (__int128)1 << MAX_SCALE_BITS && at_most(f) < limit &&
           at_most(f) >= -limit;
}

/* 0 if it is no quotient, or one that a shift gives. */
static uint64_t divisor_of(Fraction f)
{
    if (!f.x || f.scale <= 0)
        return 0;

    __int128 power = (__int128)1 << f.shift, divisor = (power + f.scale - 1) / f.scale;
    bool is_exact = divisor <= f.most && f.most * (divisor * f.scale - power) < power;
    return is_exact && divisor & (divisor - 1) ? (uint64_t)divisor : 0;
}

/* The quotient, if the instruction takes that times its divisor from x. */
static Fraction find_remainder(const Fraction *known, const IrInstr *instr)
{
    for (unsigned i = 0; (instr->op == IR_ADD || (instr->op == IR_SUB && !i)) && i < 2; i++) {
        const IrInstr *product = ir_defined_by(instr->args[!i], IR_MUL);
        Fraction f = product ? known[product->args[0]->id] : (Fraction){0};
        uint64_t divisor = divisor_of(f);

        if (divisor && instr->args[i] == f.x && ir_equals(product->args[1], instr->op == IR_SUB ? divisor : -divisor))
            return f;
    }
    return (Fraction){0};
}

void quotients_restore(IrFunction *fn)
{
    Arena *arena = arena_new();
    const Ranges *ranges = ranges_find(arena, fn);
    Fraction *known = ARENA_ARRAY(arena, Fraction, fn->value_count);
    IrInstrs found = {0};

    FOR_ALL_INSTRS (instr, fn) {
        if (!ir_is_arithmetic(instr->op))
            continue;

        Fraction f = follow(ranges, known, instr);
        known[instr->results[0]->id] = f.x && fits(f, instr->results[0]->bits) ? f : (Fraction){0};
        if (divisor_of(known[instr->results[0]->id]) || find_remainder(known, instr).x)
            VEC_PUSH(arena, found, instr);
    }
    VEC_FOR_EACH (item, found) {
        IrValue *result = (*item)->results[0];
        Fraction remainder = find_remainder(known, *item), f = remainder.x ? remainder : known[result->id];
        Builder b = build_before(fn, *item);

        ir_replace(*item, build_resize(&b, build_with(&b, remainder.x ? IR_REM : IR_DIV, f.x, divisor_of(f)),
                                       result->bits, false));
    }
    if (found.count)
        simplify(fn);
    arena_free(arena);
}
