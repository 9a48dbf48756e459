/* What the passes that change the launch feed on, and stumble over: indices that neighbours share in part, tests of
 * bounds, early exits before barriers, carries, and grids of several dimensions. */
#include "tests/compiler/random/generator.h"

bool shares_nothing(const Generator *g)
{
    return has(g, FEATURE_LAUNCHES) && !has(g, FEATURE_BARRIERS);
}

Dim3 any_wide_grid(Generator *g)
{
    static const Dim3 grids[] = {{4, 1, 1}, {3, 1, 1}, {2, 2, 1}, {3, 2, 1},
                                 {2, 1, 2}, {1, 5, 1}, {2, 4, 1}, {1, 2, 3}};

    return grids[pick(g, COUNT_OF(grids))];
}

static PassMode mode_of(PassId pass, const char *word)
{
    PassMode mode = PASS_ON;

    pass_mode_parse(pass, word, &mode);
    return mode;
}

void choose_launch_passes(Generator *g, PassModes *passes)
{
    const char *factors =
        ONE_OF(g, "on", "on", "2", "4", "x2", "x4", "x8", "x4m2", "y2", "x2y2", "z2", "w2", "w2m2", "w4", "bx2", "by2",
               "x2bx2", "bx2m2", "m2", "m4", "x2w2", "s2", "bx2s2", "x2m2", "w2m4");
    const char *threads = ONE_OF(g, "on", "4", "4", "4", "8", "8", "16", "32", "off");
    const char *blocks = ONE_OF(g, "on", "yxz", "zyx", "xzy", "yzx", "zxy", "rows4", "off", "off", "off");
    const char *words = ONE_OF(g, "on", "16", "16", "64", "128");
    bool is_wanted = has(g, FEATURE_LAUNCHES);

    passes->mode[PASS_COARSEN] = is_wanted || pick(g, 4) == 0 ? mode_of(PASS_COARSEN, factors) : PASS_OFF;
    passes->mode[PASS_REORDER_THREADS] = is_wanted ? mode_of(PASS_REORDER_THREADS, threads) : PASS_OFF;
    passes->mode[PASS_REORDER_BLOCKS] = is_wanted ? mode_of(PASS_REORDER_BLOCKS, blocks) : PASS_OFF;
    passes->mode[PASS_BATCH_LOADS] =
        pick(g, 4) < (has(g, FEATURE_STREAMS) ? 3 : 1) ? mode_of(PASS_BATCH_LOADS, words) : PASS_OFF;
}

/* At most the thread's own index, and so within `in`. */
static Reg any_index(Generator *g)
{
    Reg divisor = number(g, (long long[]){2, 3, 4, 6, 8, 12, 15, 20, 30, 32}[pick(g, 10)]);

    switch (pick(g, 5)) {
    case 0:
        return word(g, ONE_OF(g, "div.u32", "div.s32"), "%g", divisor);
    case 1:
        return word(g, ONE_OF(g, "rem.u32", "rem.s32"), "%g", divisor);
    case 2:
        return word(g, ONE_OF(g, "and.b32", "shr.u32"), "%g", number(g, 1 + pick(g, 7)));
    case 3:
        return word(g, "div.u32", word(g, "add.s32", "%g", number(g, pick(g, 2))), divisor);
    default:
        return "%g";
    }
}

static Reg any_bound(Generator *g)
{
    const char *test = ONE_OF(g, "setp.lt.s32", "setp.le.s32", "setp.gt.u32", "setp.ge.s32");
    Reg index = any_index(g);

    return op(g, "%p", test, index, number(g, pick(g, 2) ? 4 * pick(g, 12) : pick(g, 48)));
}

/* Two indices that start side by side, and may go on in step or not. */
static void walk_in_pairs(Generator *g)
{
    Reg first = word(g, "mov.u32", any_index(g), NULL), second = word(g, "add.s32", first, "1");
    OpenLoop loop = open_loop(g, "0", "1", "le.u32", any_below(g, 3));

    absorb(g, load_word(g, (Place){".global", add_scaled(g, "%in", first, 4)}));
    absorb(g, load_word(g, (Place){".global", add_scaled(g, "%in", second, 4)}));
    line(g, "add.s32 %s, %s, 4;\nadd.s32 %s, %s, %u;", first, first, second, second, 3 + pick(g, 2));
    close_loop(g, loop);
}

void neighbour_statement(Generator *g)
{
    const char *end = new_name(g, "end");

    if (pick(g, 2))
        line(g, "@!%s bra %s;", any_bound(g), end);

    Reg index = any_index(g);
    absorb(g, load_word(g, (Place){".global", add_scaled(g, "%in", index, 4)}));
    if (g->fn.loops + 1 < MAX_LOOPS && pick(g, 4) == 0)
        walk_in_pairs(g);
    line(g, "%s:", end);
}

void wide_sum_statement(Generator *g)
{
    Reg low = any_variable(g), high = any_variable(g);

    line(g, "add.cc.u32 %s, %s, %s;\naddc.u32 %s, %s, %%n;", low, low, any_variable(g), high, high);
}

static void wait_or_tally(Generator *g)
{
    unsigned way = pick(g, 8);

    if (way == 0)
        absorb(g, word(g, "bar.red.popc.u32", "0", any_bound(g)));
    else if (way < 3)
        line(g, "@%s add.s32 %%v0, %%v0, 5;",
             op(g, "%p", way == 1 ? "bar.red.and.pred" : "bar.red.or.pred", "0", any_bound(g)));
    else
        line(g, "bar.sync 0;");
}

/* Only at the kernel's start, before any thread has given the others something to read. */
static void leave_early(Generator *g)
{
    const char *stays = new_name(g, "stays");
    Reg condition = pick(g, 2) ? any_bound(g) : op(g, "%p", "setp.gt.u32", "%v0", "900000000");

    line(g, "@%s bra %s;\nst.global.u32 [%%row], %%v1;\nret;\n%s:", condition, stays, stays);
    for (unsigned count = 1 + pick(g, 3); count > 0; count--) {
        neighbour_statement(g);
        line(g, "red.global.add.u32 [%%total], 3;\nst.global.u32 [%%row+4], %s;", any_variable(g));
        wait_or_tally(g);
    }
}

void start_launch_traps(Generator *g)
{
    if (g->team.kind == TEAM_GRID && pick(g, 4) == 0) {
        leave_early(g);
        g->team.kind = TEAM_THREAD;
    } else if (g->threads % WARP_THREADS == 0 && pick(g, 8) == 0) {
        absorb(g, word(g, "shfl.sync.bfly.b32", "%v0", "1, 31, -1"));
    }
}
