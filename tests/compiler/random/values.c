/* Random expressions. Many are made of small or known things, so that the range analysis has something to get wrong. */
#include "tests/compiler/random/generator.h"

Reg any_variable(Generator *g)
{
    return arena_printf(g->arena, "%%v%u", pick(g, g->variables));
}

static Reg any_constant(Generator *g)
{
    static const long long edges[] = {
        0, 1, -1, 2, 3, 4, 7, 8, 31, 32, 255, -8, 65535, 65536, INT32_MAX, INT32_MIN, INT32_MAX - 20};

    return number(g, pick(g, 3) ? edges[pick(g, COUNT_OF(edges))] : (long long)pick(g, 200) - 50);
}

static Reg any_leaf(Generator *g)
{
    switch (pick(g, 6)) {
    case 0:
        return word(g, "mov.u32",
                    ONE_OF(g, "%tid.x", "%tid.y", "%ntid.x", "%ctaid.x", "%nctaid.x",
                           has(g, FEATURE_LAUNCHES) ? "%ctaid.y" : "%laneid"),
                    NULL);
    case 1:
        return ONE_OF(g, "%t", "%g", "%n", "%k");
    case 2:
        return g->fn.loops ? g->fn.counters[pick(g, g->fn.loops)] : "%t";
    case 3:
        return word(g, "mov.u32", any_constant(g), NULL);
    default:
        return any_variable(g);
    }
}

static Reg any_wide(Generator *g, Reg a, Reg b)
{
    Reg wide = op(g, "%rd", ONE_OF(g, "cvt.s64.s32", "cvt.u64.u32"), a, NULL);
    Reg product = op(g, "%rd", ONE_OF(g, "mul.wide.s32", "mul.wide.u32"), a, b);

    wide = op(g, "%rd", ONE_OF(g, "add.s64", "sub.s64", "min.s64", "max.u64", "mul.lo.s64"), wide, product);
    if (pick(g, 2)) {
        const char *opcode = ONE_OF(g, "div.u64", "rem.u64", "div.s64", "rem.s64", "shr.s64", "shr.u64");

        wide = op(g, "%rd", opcode, wide,
                  number(g, opcode[0] == 's' || pick(g, 4) ? 1 + pick(g, 40) : 5000000029LL << pick(g, 30)));
    }
    return word(g, "cvt.u32.u64", wide, NULL);
}

static Reg any_quotient(Generator *g, Reg a)
{
    Reg divisor = pick(g, 2) ? "%n" : number(g, 1 + pick(g, 20));

    return word(g, ONE_OF(g, "div.s32", "div.u32", "rem.u32"), a, divisor);
}

static Reg any_half(Generator *g, Reg a)
{
    Reg half = op(g, "%rs", "cvt.u16.u32", a, NULL);

    half = op(g, "%rs", ONE_OF(g, "add.s16", "mul.lo.s16", "shr.s16", "max.s16"), half, "5");
    return word(g, ONE_OF(g, "cvt.u32.u16", "cvt.s32.s16", "cvt.u32.u8"), half, NULL);
}

Reg any_word(Generator *g, unsigned depth)
{
    if (depth == 0)
        return any_leaf(g);

    Reg a = any_word(g, depth - 1), b = pick(g, 2) ? any_constant(g) : any_word(g, pick(g, depth));
    switch (pick(g, 12)) {
    case 0:
        return any_quotient(g, a);
    case 1:
        b = pick(g, 4) ? number(g, pick(g, 32)) : word(g, "and.b32", b, "35");
        return word(g, ONE_OF(g, "shl.b32", "shr.u32", "shr.s32"), a, b);
    case 2:
        return word(g, "selp.b32", a,
                    arena_printf(g->arena, "%s, %s", b,
                                 op(g, "%p", ONE_OF(g, "setp.lt.s32", "setp.ge.u32", "setp.ne.s32"), a, b)));
    case 3:
        return any_wide(g, a, b);
    case 4:
        return any_half(g, a);
    case 5:
        return word(g, ONE_OF(g, "not.b32", "neg.s32", "popc.b32"), a, NULL);
    case 6:
        return word(g, "bfe.u32", a, arena_printf(g->arena, "%u, 8", pick(g, 25)));
    default:
        return word(g,
                    ONE_OF(g, "add.s32", "add.s32", "sub.s32", "mul.lo.s32", "mul.hi.u32", "mul.hi.s32", "and.b32",
                           "or.b32", "xor.b32", "min.s32", "max.s32", "min.u32", "max.u32"),
                    a, b);
    }
}

Reg any_condition(Generator *g)
{
    Reg a = any_word(g, pick(g, 2)), b = pick(g, 2) ? any_constant(g) : any_leaf(g);
    Reg test = op(g, "%p",
                  ONE_OF(g, "setp.lt.s32", "setp.le.s32", "setp.gt.s32", "setp.lt.u32", "setp.ge.u32", "setp.gt.u32",
                         "setp.eq.s32", "setp.ne.s32"),
                  a, b);

    if (pick(g, 5))
        return test;

    Reg other = any_condition(g);
    return op(g, "%p", ONE_OF(g, "and.pred", "or.pred", "xor.pred"), test, other);
}

/* Some remainders are spelled as a front end would, with a multiplier that is right for all words or only for most. */
Reg any_below(Generator *g, unsigned count)
{
    Reg x = any_variable(g);

    if (count < 3 || pick(g, 2))
        return word(g, "rem.u32", x, number(g, count));

    unsigned shift = 32 + (31 - (unsigned)__builtin_clz(count - 1)) * pick(g, 2);
    Reg product = op(g, "%rd", "mul.wide.u32", x, number(g, (long long)(((1ULL << shift) + count - 1) / count)));
    Reg quotient = word(g, "cvt.u32.u64", op(g, "%rd", "shr.u64", product, number(g, shift)), NULL);
    return word(g, "min.u32", word(g, "sub.s32", x, word(g, "mul.lo.s32", quotient, number(g, count))),
                number(g, count - 1));
}

void absorb(Generator *g, Reg value)
{
    Reg variable = any_variable(g);

    line(g, "mad.lo.s32 %s, %s, 69069, %s;", variable, variable, value);
}
