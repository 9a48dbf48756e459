/* The frame of a random kernel, and its control flow. Barriers and shuffles stand only where all threads come. */
#include "tests/compiler/random/generator.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_DEPTH = 3 };

static const char preamble[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".const .align 4 .u32 fixed[8] = {5, 2, 7, 0, 3, 6, 1, 4};\n"
    ".const .align 4 .u32 loose[8] = {0, 1, 2, 3, 4, 5, 6, 7};\n"
    ".func (.param .b32 result) stir(.param .b64 array, .param .b32 how)\n"
    "{\n.reg .b64 %a; .reg .b32 %h, %x; .reg .pred %odd;\n"
    "ld.param.u64 %a, [array];\nld.param.u32 %h, [how];\nld.u32 %x, [%a+8];\nst.param.b32 [result], %x;\n"
    "setp.lt.s32 %odd, %h, 0;\n@%odd ret;\nadd.s32 %x, %x, %h;\nst.u32 [%a+4], %x;\nret;\n}\n"
    ".visible .entry random(.param .u64 out, .param .u64 in, .param .u64 rows, .param .u64 total, .param .u32 n,\n"
    "                       .param .u32 k)\n";

unsigned pick(Generator *g, unsigned count)
{
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(g->state >> 33) % count;
}

Reg number(Generator *g, long long value)
{
    return arena_printf(g->arena, "%lld", value);
}

const char *new_name(Generator *g, const char *prefix)
{
    return arena_printf(g->arena, "%s%u", prefix, g->names++);
}

void line(Generator *g, const char *format, ...)
{
    char text[512];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    text_printf(&g->body, "%s\n", text);
}

Reg op(Generator *g, const char *prefix, const char *opcode, Reg a, Reg b)
{
    Reg result = new_name(g, prefix);

    line(g, "%s %s, %s%s%s;", opcode, result, a, b ? ", " : "", b ? b : "");
    return result;
}

Reg word(Generator *g, const char *opcode, Reg a, Reg b)
{
    return op(g, "%r", opcode, a, b);
}

OpenLoop open_loop(Generator *g, Reg start, Reg step, const char *test, Reg limit)
{
    OpenLoop loop = {word(g, "mov.u32", start, NULL), limit, step, test, NULL, NULL};

    loop.top = new_name(g, "top");
    loop.end = new_name(g, "end");
    line(g, "%s:%s", loop.top, pick(g, 3) ? "" : " .pragma \"nounroll\";");
    g->counters[g->loops++] = loop.counter;
    return loop;
}

void close_loop(Generator *g, OpenLoop loop)
{
    line(g, "add.s32 %s, %s, %s;", loop.counter, loop.counter, loop.step);
    line(g, "@%s bra %s;\n%s:", op(g, "%p", arena_printf(g->arena, "setp.%s", loop.test), loop.counter, loop.limit),
         loop.top, loop.end);
    g->loops--;
}

static void nested(Generator *g, bool is_divergent)
{
    bool was_divergent = g->is_divergent;

    g->is_divergent |= is_divergent;
    g->depth++;
    statements(g, 1 + pick(g, 4));
    g->depth--;
    g->is_divergent = was_divergent;
}

static void if_statement(Generator *g)
{
    bool is_divergent = pick(g, 3);
    Reg condition = is_divergent
                        ? any_condition(g)
                        : op(g, "%p", "setp.gt.u32", word(g, "mov.u32", ONE_OF(g, "%ctaid.x", "%n"), NULL), "0");
    const char *otherwise = new_name(g, "else"), *end = new_name(g, "end");

    line(g, "@!%s bra %s;", condition, otherwise);
    nested(g, is_divergent);
    line(g, "bra %s;\n%s:", end, otherwise);
    if (pick(g, 2))
        nested(g, is_divergent);
    line(g, "%s:", end);
}

static OpenLoop open_any_loop(Generator *g, unsigned style)
{
    switch (style) {
    case 0:
        return open_loop(g, "0", "1", "lt.s32", "%n");
    case 1:
        return open_loop(g, "12", "-4", "ne.s32", "0");
    case 2:
        return open_loop(g, "2147483645", "1", "ne.s32", "-2147483647");
    case 3:
        return open_loop(g, "%t", number(g, g->threads), "lt.s32", number(g, 2 * g->threads + 8 * pick(g, 2)));
    default:
        return open_loop(g, "0", "1", "le.u32", any_below(g, 3));
    }
}

static void loop_statement(Generator *g)
{
    unsigned style = pick(g, 5);
    bool breaks = pick(g, 4) == 0;
    OpenLoop loop = open_any_loop(g, style);

    for (unsigned count = style < 3 && !breaks && pick(g, 4) == 0 ? 2 : 0; count > 0; count--)
        exchange_statement(g);
    nested(g, style >= 3 || breaks);
    if (breaks) {
        line(g, "@%s bra %s;", any_condition(g), loop.end);
        nested(g, true);
    }
    close_loop(g, loop);
    absorb(g, loop.counter);
}

static void scalar_statement(Generator *g)
{
    Reg a = any_variable(g), b = any_variable(g);

    switch (pick(g, 6)) {
    case 0:
        line(g, "mov.u32 %s, %s;\nmov.u32 %s, %s;", a, b, b, word(g, "mov.u32", a, NULL));
        break;
    case 1:
        line(g, "@%s xor.b32 %s, %s, 1234567;", any_condition(g), a, a);
        break;
    case 2:
        if (!g->is_divergent && g->has_barriers && g->threads % WARP_THREADS == 0)
            absorb(g, word(g, "shfl.sync.bfly.b32", a, "1, 31, -1"));
        else if (!g->has_barriers && pick(g, 3) == 0)
            line(g, "@%s bra done;", op(g, "%p", "setp.lt.u32", a, "400000000"));
        break;
    default:
        absorb(g, any_word(g, 1 + pick(g, 3)));
    }
}

void statements(Generator *g, unsigned count)
{
    static void (*const kinds[])(Generator *) = {
        if_statement,       loop_statement,      loop_statement,       scalar_statement, scalar_statement,
        scalar_statement,   float_statement,     local_statement,      local_statement,  local_statement,
        private_statement,  private_statement,   global_statement,     global_statement, exchange_statement,
        exchange_statement, published_statement, polynomial_statement,
    };
    enum { NESTING_KINDS = 3 };

    for (; count > 0 && g->budget > 0; count--) {
        unsigned first = g->depth == MAX_DEPTH || g->loops + 1 >= MAX_LOOPS ? NESTING_KINDS : 0;

        g->budget--;
        kinds[first + pick(g, COUNT_OF(kinds) - first)](g);
    }
}

static void start_body(Generator *g)
{
    line(g, "ld.param.u32 %%n, [n];\nld.param.u32 %%k, [k];\nmov.u32 %%t, %%tid.z;");
    for (const char *axis = "yx"; *axis; axis++) {
        Reg size = word(g, "mov.u32", arena_printf(g->arena, "%%ntid.%c", *axis), NULL);

        line(g, "mad.lo.s32 %%t, %%t, %s, %s;", size,
             word(g, "mov.u32", arena_printf(g->arena, "%%tid.%c", *axis), NULL));
    }
    line(g, "mad.lo.s32 %%g, %s, %u, %%t;", word(g, "mov.u32", "%ctaid.x", NULL), g->threads);
    line(g, "ld.param.u64 %%in, [in];\ncvta.to.global.u64 %%in, %%in;\nmad.wide.u32 %%in_row, %%g, %d, %%in;",
         4 * IN_ROW_WORDS);
    line(g, "ld.param.u64 %%row, [rows];\ncvta.to.global.u64 %%row, %%row;\nmad.wide.s32 %%row, %%g, %d, %%row;",
         4 * ROW_WORDS);
    line(g, "ld.param.u64 %%total, [total];\ncvta.to.global.u64 %%total, %%total;");
    for (unsigned i = 0; i < g->variables; i++)
        line(g, "ld.global.u32 %%v%u, [%%in_row+%u];\nadd.s32 %%v%u, %%v%u, %u;", i, 4 * (i % IN_ROW_WORDS), i, i, i);
    for (unsigned i = 0; i < FLOAT_VARIABLES; i++)
        line(g, "cvt.rn.f32.s32 %%x%u, %%v%u;\nmul.rn.f32 %%x%u, %%x%u, 0f30266666;", i, i, i, i);
}

static void end_body(Generator *g)
{
    VEC_FOR_EACH (array, g->locals)
        absorb(g, word(g, "ld.local.u32", arena_printf(g->arena, "[%s+%u]", array->name, 4 * pick(g, array->words)),
                       NULL));
    line(g, "done:\nld.param.u64 %%row, [out];\ncvta.to.global.u64 %%row, %%row;\nmad.wide.u32 %%row, %%g, %d, %%row;",
         4 * ROW_WORDS);
    for (unsigned i = 4; i < g->variables; i++)
        line(g, "mad.lo.s32 %%v%u, %%v%u, 31, %%v%u;", i % 4, i % 4, i);
    for (unsigned i = 0; i < 4; i++)
        line(g, "st.global.u32 [%%row+%u], %%v%u;", 4 * i, i);
    line(g, "ret;");
}

static PassModes any_passes(Generator *g)
{
    PassModes passes;
    unsigned style = pick(g, 8), only = pick(g, PASS_COUNT);

    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        passes.mode[pass] = style == 0 ? PASS_AUTO : (style == 1 ? pass == only : pick(g, 4)) ? PASS_ON : PASS_OFF;
    return passes;
}

RandomKernel random_kernel_sized(Arena *arena, unsigned seed, unsigned statement_count)
{
    static const Dim3 blocks[] = {{32, 1, 1}, {64, 1, 1}, {96, 1, 1}, {16, 4, 1}, {8, 4, 2}, {32, 2, 1}, {12, 4, 1}};
    static const uint32_t edges[] = {0, 7, INT32_MAX - 30, UINT32_MAX - 40};
    Generator g = {.arena = arena, .state = (seed + 1) * 0x9E3779B97F4A7C15U};
    RandomKernel kernel = {.grid = {2, 1, 1}, .contract = seed % 2};
    bool is_crowded = pick(&g, 3) == 0;

    kernel.block = g.block = blocks[pick(&g, COUNT_OF(blocks))];
    kernel.n = 1 + pick(&g, 6);
    kernel.k = edges[pick(&g, COUNT_OF(edges))];
    kernel.passes = any_passes(&g);
    g.threads = (unsigned)dim3_count(g.block);
    g.variables = is_crowded ? 24 : 5;
    g.has_barriers = pick(&g, 4);
    g.budget = statement_count;
    start_body(&g);
    declare_arrays(&g);
    statements(&g, g.budget);
    end_body(&g);
    kernel.ptx = arena_printf(
        arena,
        "%s%s{\n.reg .pred %%p<%u>; .reg .b16 %%rs<%u>; .reg .b32 %%r<%u>, %%v<%u>, %%t, %%g, %%n, %%k;\n"
        ".reg .b64 %%rd<%u>, %%in, %%in_row, %%row, %%total; .reg .f32 %%f<%u>, %%x<%d>; .reg .f64 %%fd<%u>;\n%s%s}\n",
        preamble, is_crowded ? ".maxnreg 24\n" : "", g.names, g.names, g.names, g.variables, g.names, g.names,
        FLOAT_VARIABLES, g.names, text_string(&g.declarations), text_string(&g.body));
    text_free(&g.declarations);
    text_free(&g.body);
    return kernel;
}

RandomKernel random_kernel(Arena *arena, unsigned seed)
{
    return random_kernel_sized(arena, seed, 15 + seed / 2 % 40);
}
