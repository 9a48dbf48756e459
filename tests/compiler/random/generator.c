/* The frame of a random kernel: its features, its launch, and how it starts and ends. */
#include "tests/compiler/random/generator.h"

#include <stdarg.h>
#include <stdio.h>

/* For a barrier in divergent code, ptxas 12.6 reserves all 16 barriers of a block, and a multiprocessor has 64. */
enum { RESIDENT_REGISTERS = 32, BLOCKS_WITH_ALL_BARRIERS = 4 };

#define X(id, name) name,
static const char *const feature_names[] = {FEATURES(X)};
#undef X

unsigned pick(Generator *g, unsigned count)
{
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(g->state >> 33) % count;
}

bool has(const Generator *g, Feature feature)
{
    return g->features >> feature & 1;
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
    text_printf(&g->fn.body, "%s\n", text);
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

Reg load_word(Generator *g, Place place)
{
    return word(g, arena_printf(g->arena, "ld%s.u32", place.space), arena_printf(g->arena, "[%s]", place.address),
                NULL);
}

void start_routine(Generator *g)
{
    line(g, "mov.u32 %%t, %%tid.z;");
    for (const char *axis = "yx"; *axis; axis++) {
        Reg size = word(g, "mov.u32", arena_printf(g->arena, "%%ntid.%c", *axis), NULL);

        line(g, "mad.lo.s32 %%t, %%t, %s, %s;", size,
             word(g, "mov.u32", arena_printf(g->arena, "%%tid.%c", *axis), NULL));
    }
    line(g, "mov.u32 %%g, %%ctaid.%c;", has(g, FEATURE_LAUNCHES) ? 'z' : 'x');
    for (const char *axis = has(g, FEATURE_LAUNCHES) ? "yx" : ""; *axis; axis++) {
        Reg size = word(g, "mov.u32", arena_printf(g->arena, "%%nctaid.%c", *axis), NULL);

        line(g, "mad.lo.s32 %%g, %%g, %s, %s;", size,
             word(g, "mov.u32", arena_printf(g->arena, "%%ctaid.%c", *axis), NULL));
    }
    line(g, "mad.lo.s32 %%g, %%g, %u, %%t;", g->threads);
    line(g, "and.b32 %%warp_start, %%t, -32;\nmov.u32 %%warp_size, 32;\nmov.u32 %%warp_mask, -1;");
    if (g->threads % WARP_THREADS) {
        line(g, "min.u32 %%warp_size, %s, 32;", word(g, "sub.s32", number(g, g->threads), "%warp_start"));
        line(g, "shr.u32 %%warp_mask, %%warp_mask, %s;", word(g, "sub.s32", "32", "%warp_size"));
    }
}

const char *finish_routine(Generator *g)
{
    unsigned names = g->names;
    const char *text = arena_printf(
        g->arena,
        "{\n.reg .pred %%p<%u>; .reg .b16 %%rs<%u>; .reg .b32 %%r<%u>, %%v<%u>, %%t, %%g, %%n, %%k;\n"
        ".reg .b32 %%warp_start, %%warp_size, %%warp_mask; .reg .f32 %%f<%u>, %%x<%d>, %%y<%d>; .reg .f64 %%fd<%u>;\n"
        ".reg .b64 %%rd<%u>, %%out, %%in, %%in_row, %%row, %%total, %%pointers;\n%s%s}\n",
        names, names, names, g->variables, names, FLOAT_VARIABLES, PRODUCT_VARIABLES, names, names,
        text_string(&g->fn.declarations), text_string(&g->fn.body));

    text_free(&g->fn.declarations);
    text_free(&g->fn.body);
    return text;
}

static void start_body(Generator *g)
{
    static const char *const buffers[] = {"out", "in", "total", "pointers"};

    line(g, "ld.param.u32 %%n, [n];\nld.param.u32 %%k, [k];");
    start_routine(g);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        line(g, "cvta.to.global.u64 %%%s, %s;", buffers[i],
             op(g, "%rd", "ld.param.u64", arena_printf(g->arena, "[%s]", buffers[i]), NULL));
    line(g, "mad.wide.u32 %%in_row, %%g, %d, %%in;", 4 * IN_ROW_WORDS);
    line(g, "ld.param.u64 %%row, [rows];\ncvta.to.global.u64 %%row, %%row;\nmad.wide.s32 %%row, %%g, %d, %%row;",
         4 * ROW_WORDS);
    for (unsigned i = 0; i < g->variables; i++)
        line(g, "ld.global.u32 %%v%u, [%%in_row+%u];\nadd.s32 %%v%u, %%v%u, %u;", i, 4 * (i % IN_ROW_WORDS), i, i, i);
    for (unsigned i = 0; i < FLOAT_VARIABLES; i++)
        line(g, "cvt.rn.f32.s32 %%x%u, %%v%u;\nmul.rn.f32 %%x%u, %%x%u, 0f30266666;", i, i, i, i);
    for (unsigned i = 0; i < PRODUCT_VARIABLES; i++)
        line(g, "mov.f32 %%y%u, %%x%u;", i, i);
}

static void end_body(Generator *g)
{
    VEC_FOR_EACH (array, g->fn.locals)
        absorb(g, word(g, "ld.local.u32", arena_printf(g->arena, "[%s+%u]", array->name, 4 * pick(g, array->words)),
                       NULL));
    line(g, "done:\nmad.wide.u32 %%row, %%g, %d, %%out;", 4 * ROW_WORDS);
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
        passes.mode[pass] = (style == 2 ? pass == only : pick(g, 4)) ? PASS_ON : PASS_OFF;
    if (style < 2)
        for (unsigned pass = 0; pass < PASS_COUNT; pass++)
            passes.mode[pass] = pass == PASS_SPECIALIZE && style == 0 ? PASS_OFF : PASS_AUTO;
    choose_launch_passes(g, &passes);
    return passes;
}

static unsigned any_features(Generator *g)
{
    /* In twelfths. */
    static const unsigned chances[FEATURE_COUNT] = {
        [FEATURE_CROWDED] = 3,        [FEATURE_LOCALS] = 8,  [FEATURE_PRIVATES] = 6,   [FEATURE_BARRIERS] = 9,
        [FEATURE_NAMED_BARRIERS] = 3, [FEATURE_STAGGER] = 4, [FEATURE_GRID_WAITS] = 1, [FEATURE_CALLS] = 4,
        [FEATURE_POINTERS] = 2,       [FEATURE_ROUTE] = 3,   [FEATURE_VIEWS] = 2,      [FEATURE_FUSION] = 3,
        [FEATURE_APPROXIMATIONS] = 3, [FEATURE_HABITS] = 7,  [FEATURE_LAUNCHES] = 5,   [FEATURE_COOPERATIVE] = 6,
        [FEATURE_STREAMS] = 4};
    unsigned features = 0;

    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        features |= (unsigned)(pick(g, 12) < chances[feature]) << feature;
    /* Most of these would tie the threads to their places. Half have threads that share nothing. */
    if (features >> FEATURE_LAUNCHES & 1)
        features &= pick(g, 2) ? ~(1U << FEATURE_BARRIERS | 1U << FEATURE_PRIVATES | 1U << FEATURE_CALLS |
                                   1U << FEATURE_HABITS | 1U << FEATURE_VIEWS)
                               : ~(1U << FEATURE_NAMED_BARRIERS | 1U << FEATURE_STAGGER | 1U << FEATURE_GRID_WAITS |
                                   1U << FEATURE_ROUTE);
    if (!(features >> FEATURE_BARRIERS & 1))
        features &=
            ~(1U << FEATURE_NAMED_BARRIERS | 1U << FEATURE_STAGGER | 1U << FEATURE_GRID_WAITS | 1U << FEATURE_ROUTE);
    /* Named barriers limit the resident blocks, and only a lone block may rewrite `route`. */
    if (features >> FEATURE_GRID_WAITS & 1)
        return features & ~(1U << FEATURE_NAMED_BARRIERS | 1U << FEATURE_ROUTE);
    return features & ~(1U << FEATURE_COOPERATIVE);
}

/* A limit on registers, as a cap or as launch bounds. Both keep to RESIDENT_REGISTERS. */
static const char *any_bounds(Generator *g)
{
    const ArchLimits *arch = arch_limits(90);
    unsigned warps = (g->threads + WARP_THREADS - 1) / WARP_THREADS;

    if (!has(g, FEATURE_CROWDED) && !has(g, FEATURE_GRID_WAITS))
        return "";
    if (warps == 1 || pick(g, 2))
        return arena_printf(g->arena, ".maxnreg %d\n", pick(g, 2) ? 24 : RESIDENT_REGISTERS);
    return arena_printf(g->arena, ".maxntid %u, %u, %u\n.minnctapersm %u\n", g->block.x, g->block.y, g->block.z,
                        arch->warps / warps);
}

static const char *finish_module(Generator *g)
{
    const char *bounds = any_bounds(g), *body = finish_routine(g);
    Text text = {0};

    text_add(&text, "// features:");
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        if (has(g, feature))
            text_printf(&text, " %s", feature_names[feature]);
    text_printf(&text,
                "\n.version 8.0\n.target sm_80\n.address_size 64\n%s"
                ".visible .entry random(.param .u64 out, .param .u64 in, .param .u64 rows, .param .u64 total,\n"
                "                       .param .u32 n, .param .u32 k, .param .u64 pointers)\n%s%s",
                text_string(&g->module), bounds, body);
    text_free(&g->module);
    return text_finish(&text, g->arena);
}

RandomKernel random_kernel_sized(Arena *arena, unsigned seed, unsigned statement_count)
{
    static const Dim3 blocks[] = {{32, 1, 1}, {64, 1, 1}, {96, 1, 1},  {16, 4, 1}, {8, 4, 2}, {32, 2, 1},
                                  {12, 4, 1}, {20, 1, 1}, {100, 1, 1}, {5, 3, 3},  {2, 8, 4}, {1, 36, 2}};
    static const uint32_t edges[] = {0, 7, INT32_MAX - 30, UINT32_MAX - 40};
    Generator g = {.arena = arena, .state = (seed + 1) * 0x9E3779B97F4A7C15U, .budget = statement_count};
    RandomKernel kernel = {.contract = seed % 2};

    kernel.features = g.features = any_features(&g);
    kernel.grid = has(&g, FEATURE_LAUNCHES) ? any_wide_grid(&g) : (Dim3){has(&g, FEATURE_ROUTE) ? 1 : 2, 1, 1};
    kernel.block = g.block = blocks[pick(&g, COUNT_OF(blocks))];
    kernel.n = 1 + pick(&g, 6);
    kernel.k = edges[pick(&g, COUNT_OF(edges))];
    kernel.passes = any_passes(&g);
    g.threads = (unsigned)dim3_count(g.block);
    g.variables = has(&g, FEATURE_CROWDED) ? 24 + pick(&g, 8) : 5;
    g.team.kind = has(&g, FEATURE_BARRIERS) ? TEAM_GRID : TEAM_THREAD;
    declare_tables(&g);
    start_body(&g);
    if (has(&g, FEATURE_LAUNCHES))
        start_launch_traps(&g);
    declare_arrays(&g);
    statements(&g, g.budget);
    end_body(&g);
    kernel.ptx = finish_module(&g);
    if (g.waits_for_grid)
        kernel.resident_blocks = occupancy_blocks(arch_limits(90), g.threads, RESIDENT_REGISTERS, g.shared_bytes);
    if (has(&g, FEATURE_STAGGER))
        kernel.resident_blocks = MIN(kernel.resident_blocks, BLOCKS_WITH_ALL_BARRIERS);
    return kernel;
}

RandomKernel random_kernel(Arena *arena, unsigned seed)
{
    return random_kernel_sized(arena, seed, 6 + seed / 2 % 36);
}
