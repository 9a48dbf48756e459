/* Long loops over a buffer, and loads that stray out of it unless their tests hold: what batch-loads feeds on. */
#include "tests/compiler/random/generator.h"

enum { FAR_WORDS = 1 << 22, MOST_TRIPS = 40 };

static void read_row(Generator *g, Reg index)
{
    Reg address = add_scaled(g, "%in_row", word(g, "and.b32", index, number(g, IN_ROW_WORDS - 1)), 4);

    absorb(g, word(g, ONE_OF(g, "ld.global.u32", "ld.global.cs.u32"), arena_printf(g->arena, "[%s]", address), NULL));
}

/* Skips to `label` wherever it would read far beyond the buffer. */
static void read_or_skip(Generator *g, Reg index, const char *label)
{
    Reg bit = word(g, "and.b32", word(g, "shr.u32", index, number(g, pick(g, 3))), "1");
    Reg address = add_scaled(g, "%in_row", bit, 4 * FAR_WORDS);

    if (pick(g, 2))
        line(g, "@%s bra %s;", any_condition(g), label);
    line(g, "@%s bra %s;", op(g, "%p", "setp.ne.u32", bit, "0"), label);
    absorb(g, load_word(g, (Place){".global", address}));
}

static void update_row(Generator *g, Reg index)
{
    Reg address = add_scaled(g, "%row", word(g, "and.b32", index, number(g, pick(g, 2) ? 1 : ROW_WORDS - 1)), 4);

    absorb(g, load_word(g, (Place){".global", address}));
    line(g, "st.global.u32 [%s], %s;", address, any_variable(g));
}

static void stream_step(Generator *g, Reg index)
{
    const char *skip = new_name(g, "skip");

    if (pick(g, 2))
        read_row(g, index);
    if (pick(g, 2))
        read_or_skip(g, index, skip);
    line(g, "%s:", skip);
    if (pick(g, 2))
        update_row(g, index);
    read_row(g, word(g, "add.s32", index, "3"));
}

/* The counter goes up or down, and may start where it is about to wrap. */
static void count_through(Generator *g)
{
    long long step = (long long[]){1, 2, 5, -1, -3}[pick(g, 5)];
    Reg start = ONE_OF(g, "%g", "%k", "%n", "200");
    Reg trips = pick(g, 2) ? number(g, 1 + pick(g, MOST_TRIPS)) : word(g, "add.s32", any_below(g, MOST_TRIPS), "1");
    const char *test = step > 0 ? ONE_OF(g, "lt.s32", "lt.u32", "ne.s32") : ONE_OF(g, "gt.s32", "gt.u32", "ne.s32");
    /* ptxas 13.0 takes a bound at a constant distance not to wrap, so the vendor's build would be no yardstick. */
    if (trips[0] != '%')
        start = word(g, "add.s32", word(g, "and.b32", start, "0xFFFFFF"), "200");

    OpenLoop loop = open_loop(g, start, number(g, step), test,
                              word(g, "add.s32", start, word(g, "mul.lo.s32", trips, number(g, step))));

    stream_step(g, loop.counter);
    close_loop(g, loop);
}

/* The block meets in each trip. Its threads make equally many, and for one of them the last is at the bound. */
static void count_together(Generator *g)
{
    if (g->team.kind < TEAM_BLOCK)
        return;

    Reg extra = word(g, "and.b32", word(g, "mov.u32", "%ctaid.x", NULL), "3");
    Reg trips = word(g, "add.s32", extra, number(g, 16 * (1 + pick(g, 2))));
    Reg last = word(g, "add.s32", word(g, "mul.lo.s32", trips, number(g, g->threads)), "-1");
    OpenLoop loop = open_loop(g, "%t", number(g, g->threads), "le.s32", last);

    read_row(g, loop.counter);
    wait_for_team(g);
    close_loop(g, loop);
}

/* Some trips start over before their last load, which every way out passes all the same. */
static void start_over(Generator *g)
{
    OpenLoop loop = open_loop(g, "0", "1", "lt.u32", word(g, "add.s32", any_below(g, 4), "%n"));

    read_row(g, loop.counter);
    line(g, "add.s32 %s, %s, 1;", loop.counter, loop.counter);

    Reg bit = word(g, "and.b32", loop.counter, "1"), address = add_scaled(g, "%in_row", bit, 4 * FAR_WORDS);
    line(g, "@%s bra %s;", op(g, "%p", "setp.ne.u32", bit, "0"), loop.top);
    absorb(g, load_word(g, (Place){".global", address}));
    close_loop(g, loop);
}

/* Neighbours of a start that comes from data, with a remainder as the front end writes it. */
static void read_gathered(Generator *g)
{
    Reg divisor = number(g, 1 + pick(g, 8)), index = pick(g, 2) ? "%g" : any_variable(g);
    Reg rest = word(g, "sub.s32", index, word(g, "mul.lo.s32", word(g, "div.u32", index, divisor), divisor));
    Reg start = word(g, "shl.b32", word(g, "add.s32", word(g, "and.b32", any_variable(g), "1"), "0x3FFFFFFF"), "1");

    absorb(g, load_word(g, (Place){".global", add_scaled(g, "%in_row", rest, 4)}));
    for (unsigned i = 0; i < 3; i++)
        stream_step(g, word(g, "add.s32", start, number(g, i)));
}

void stream_statement(Generator *g)
{
    static const Statement kinds[] = {count_through,  count_through, count_through,
                                      count_together, start_over,    read_gathered};

    kinds[pick(g, COUNT_OF(kinds))](g);
}
