/* Random float arithmetic. An instruction with no rounding mode is one that ptxas is free to fuse. */
#include "tests/compiler/random/generator.h"

/* A word that a compiler may come to know: a loop's counter, an argument, a dimension or a table's entry. */
static Reg any_knowable(Generator *g)
{
    if (g->fn.loops && pick(g, 3))
        return word(g, "and.b32", g->fn.counters[g->fn.loops - 1], "15");
    if (pick(g, 3) == 0)
        return any_table_entry(g, "3");
    return word(g, "mov.u32", ONE_OF(g, "%n", "%n", "%ntid.y", "%tid.z", "3"), NULL);
}

static Reg any_knowable_float(Generator *g)
{
    return op(g, "%f", "mul.rn.f32", op(g, "%f", "cvt.rn.f32.u32", any_knowable(g), NULL), "0f3EBD70A4");
}

Reg any_float(Generator *g)
{
    if (pick(g, 8) == 0)
        return any_knowable_float(g);
    if (pick(g, 2))
        return arena_printf(g->arena, "%%x%u", pick(g, FLOAT_VARIABLES));
    return op(g, "%f", "mul.rn.f32", op(g, "%f", "cvt.rn.f32.u32", any_variable(g), NULL), "0f2FD55555");
}

/* The clamp keeps infinities, and so NaNs, away. */
static void absorb_float(Generator *g, Reg value)
{
    absorb(g, word(g, "mov.b32", value, NULL));
    value = op(g, "%f", "min.f32", value, "0f41100000");
    line(g, "max.f32 %%x%u, %s, 0fC1100000;", pick(g, FLOAT_VARIABLES), value);
}

Reg any_product(Generator *g)
{
    Reg a = any_float(g), b = pick(g, 4) ? any_float(g) : ONE_OF(g, "0f3FB504F3", "0f3FB504F3", "0f3F800000");

    return op(g, "%f", has(g, FEATURE_FUSION) ? "mul.f32" : "mul.rn.f32", a, b);
}

void absorb_sum(Generator *g, Reg product)
{
    Reg other = pick(g, 6) ? any_float(g) : any_product(g);
    bool is_first = pick(g, 2);

    absorb_float(g,
                 op(g, "%f", ONE_OF(g, "add.f32", "sub.f32"), is_first ? product : other, is_first ? other : product));
}

/* The value again, or its negation, by a way that ptxas may or may not see through. */
static Reg any_detour(Generator *g, Reg value)
{
    switch (pick(g, 12)) {
    case 0:
    case 1:
        return op(g, "%f", "neg.f32", value, NULL);
    case 2:
        return op(g, "%f", "mov.b32", word(g, "mov.b32", value, NULL), NULL);
    case 3:
        return op(g, "%f", "selp.f32", value, arena_printf(g->arena, "%%x0, %s", any_condition(g)));
    default:
        return value;
    }
}

/* a * b - c in doubles or in halves. */
static void other_width(Generator *g)
{
    bool is_half = pick(g, 2);
    const char *prefix = is_half ? "%rs" : "%fd", *type = is_half ? "f16" : "f64";
    Reg terms[3];

    for (unsigned i = 0; i < 3; i++)
        terms[i] = op(g, prefix, is_half ? "cvt.rn.f16.f32" : "cvt.f64.f32", any_float(g), NULL);

    Reg product = op(g, prefix, arena_printf(g->arena, "mul.%s", type), terms[0], terms[1]);
    if (!is_half)
        product = op(g, prefix, "mul.f64", product, "0d3FF6A09E667F3BCD");

    Reg sum = op(g, prefix, arena_printf(g->arena, "sub.%s", type), product, terms[2]);
    absorb(g,
           word(g, is_half ? "cvt.u32.u16" : "cvt.u32.u64", is_half ? sum : op(g, "%rd", "mov.b64", sum, NULL), NULL));
}

/* Products with one use and several, beside their adds and in other blocks. */
void float_statement(Generator *g)
{
    if (pick(g, 5) == 0) {
        other_width(g);
        return;
    }

    Reg product = any_detour(g, any_product(g));
    if (pick(g, 5) == 0)
        absorb_float(g, product);

    bool in_loop = g->fn.loops < MAX_LOOPS && pick(g, 5) == 0;
    OpenLoop loop = in_loop ? open_loop(g, "0", "1", "lt.s32", "%n") : (OpenLoop){0};
    for (unsigned uses = 1 + pick(g, 2); uses > 0; uses--)
        absorb_sum(g, product);
    if (in_loop)
        close_loop(g, loop);
}

/* Adds a product that some earlier statement or trip left behind, and leaves another. */
void carry_statement(Generator *g)
{
    Reg carried = arena_printf(g->arena, "%%y%u", pick(g, PRODUCT_VARIABLES));

    absorb_sum(g, carried);
    line(g, "mov.f32 %s, %s;", carried, any_product(g));
}

/* A loop with so little in it that ptxas may unroll it. */
void recurrence_statement(Generator *g)
{
    if (g->fn.loops == MAX_LOOPS)
        return;

    OpenLoop loop = open_loop(g, "0", "1", "lt.s32", pick(g, 2) ? "4" : word(g, "mul.lo.s32", "%n", "3"));
    for (unsigned count = 1 + pick(g, 2); count > 0; count--)
        (pick(g, 2) ? carry_statement : float_statement)(g);
    close_loop(g, loop);
}

void approximation_statement(Generator *g)
{
    const char *flush = pick(g, 3) ? ".ftz" : "";
    Reg value = pick(g, 2) ? any_knowable_float(g) : op(g, "%f", "abs.f32", any_float(g), NULL);

    /* Whatever the functions, each input stays positive. */
    value = op(g, "%f", "add.rn.f32", value, "0f3F9E0652");
    for (unsigned count = pick(g, 4) ? 1 : 2; count > 0; count--) {
        const char *name = count > 1
                               ? ONE_OF(g, "rcp.approx", "sqrt.approx", "rsqrt.approx")
                               : ONE_OF(g, "rcp.approx", "sqrt.approx", "rsqrt.approx", "ex2.approx", "ex2.approx",
                                        "lg2.approx", "sin.approx", "cos.approx", "div.approx", "div.full");
        const char *opcode = arena_printf(g->arena, "%s%s.f32", name, flush);

        value =
            text_starts_with(name, "div") ? op(g, "%f", opcode, any_float(g), value) : op(g, "%f", opcode, value, NULL);
    }
    if (has(g, FEATURE_FUSION) && pick(g, 2))
        value = op(g, "%f", arena_printf(g->arena, "add%s.f32", flush), value, any_float(g));
    absorb_float(g, value);
}

/* Two evaluations of one polynomial in doubles, one after the other. */
void polynomial_statement(Generator *g)
{
    unsigned terms = 3 + pick(g, 12), seed = pick(g, 1000);

    for (int chain = 0; chain < 2; chain++) {
        Reg x = op(g, "%fd", "cvt.f64.f32", any_float(g), NULL), sum = x;

        for (unsigned i = 0; i < terms; i++)
            sum = op(g, "%fd", "fma.rn.f64", sum,
                     arena_printf(g->arena, "%s, 0d3FE%05X%08X", x, seed + i, (seed + i) * 2654435761U | 1));
        absorb(g, word(g, "cvt.u32.u64", op(g, "%rd", "mov.b64", sum, NULL), NULL));
    }
}
