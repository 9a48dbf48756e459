/* Ways of writing that the restructuring passes look for, each now and then with a twist that must stop them. */
#include "tests/compiler/random/generator.h"

enum { FIRST_FREE_WORD = 4, FREE_WORDS = ROW_WORDS - FIRST_FREE_WORD, RUN_WORDS = 4, QUEUE_BYTES = 8 };

static Reg declare_local(Generator *g, unsigned bytes)
{
    const char *name = new_name(g, "habit");

    text_printf(&g->fn.declarations, ".local .align 8 .b8 %s[%u];\n", name, bytes);
    return op(g, "%rd", "mov.u64", name, NULL);
}

static Reg constant_for(Generator *g, Reg index)
{
    if (pick(g, 2))
        return word(g, "mul.lo.s32", index, number(g, 1 + pick(g, 100000)));

    Reg x = op(g, "%f", "cvt.rn.f32.s32", word(g, "sub.s32", index, number(g, pick(g, 3))), NULL);
    for (unsigned count = pick(g, 3); count > 0; count--) {
        const char *opcode = ONE_OF(g, "mul.rn.f32", "div.rn.f32", "sub.rn.ftz.f32", "add.rz.f32");

        x = op(g, "%f", opcode, x, ONE_OF(g, "0f3DCCCCCD", "0fC0400000", "0f4B7FFFFF"));
    }
    return word(g, "mov.b32", x, NULL);
}

static void fill_word(Generator *g, Reg array, Reg source, Reg index)
{
    Reg value = source ? load_word(g, (Place){".global", add_scaled(g, source, index, 4)}) : constant_for(g, index);

    line(g, "st.local.u32 [%s], %s;", add_scaled(g, array, index, 4), value);
}

static void disturb_table(Generator *g, Reg array)
{
    unsigned offset = 4 * pick(g, ROW_WORDS), way = pick(g, 4);

    if (way == 0)
        line(g, "st.local.u32 [%s+%u], 77;", array, offset);
    else if (way == 1)
        line(g, "@%s st.local.u32 [%s+%u], 77;", any_condition(g), array, offset);
    else if (way == 2)
        line(g, "st.local.u32 [%s], 77;", add_scaled(g, array, any_below(g, ROW_WORDS), 4));
    else
        line(g, "st.global.u32 [%%row+%u], %s;", offset, any_variable(g));
}

/* A local array of constants, or a copy of a row, that is read at indices from data. */
void table_statement(Generator *g)
{
    Reg array = declare_local(g, 4 * ROW_WORDS), source = pick(g, 2) ? NULL : ONE_OF(g, "%row", "%in_row");

    if (pick(g, 2)) {
        OpenLoop loop = open_loop(g, "0", "1", "lt.u32", number(g, ROW_WORDS));

        fill_word(g, array, source, loop.counter);
        close_loop(g, loop);
    } else {
        for (unsigned i = 0, turn = pick(g, 8) == 0; i < ROW_WORDS; i++)
            fill_word(g, array, source, word(g, "mov.u32", number(g, (i + turn) % ROW_WORDS), NULL));
    }
    if (pick(g, 3) == 0)
        disturb_table(g, array);

    OpenLoop loop = open_loop(g, "0", "1", "lt.u32", pick(g, 2) ? "%n" : "1");
    for (unsigned count = 1 + pick(g, 2); count > 0; count--) {
        const char *opcode = ONE_OF(g, "ld.local.u32", "ld.local.u32", "ld.local.s8", "ld.local.u16");

        absorb(g,
               word(g, opcode, arena_printf(g->arena, "[%s]", add_scaled(g, array, any_below(g, ROW_WORDS), 4)), NULL));
    }
    if (pick(g, 4) == 0)
        disturb_table(g, array);
    close_loop(g, loop);
}

/* A queue of bytes whose count lives beside it, and which an inner loop empties when it is full. */
void context_statement(Generator *g)
{
    Reg context = declare_local(g, QUEUE_BYTES + 8);
    const char *not_full = new_name(g, "room");

    line(g, "st.local.u64 [%s], 0;\nst.local.v2.u32 [%s+%d], {%u, %u};", context, context, QUEUE_BYTES, pick(g, 2),
         3 + pick(g, QUEUE_BYTES - 2));

    OpenLoop feed = open_loop(g, "0", "1", "lt.u32", ONE_OF(g, "%n", "11"));
    Reg count = word(g, "ld.local.u32", arena_printf(g->arena, "[%s+%d]", context, QUEUE_BYTES), NULL);
    Reg slot = add_scaled(g, context, count, 1);
    line(g, "st.local.u8 [%s], %s;", slot, any_variable(g));
    count = word(g, "add.s32", count, "1");
    if (pick(g, 4) == 0)
        line(g, "@%s ", any_condition(g));
    line(g, "st.local.u32 [%s+%d], %s;", context, QUEUE_BYTES, count);

    Reg width = word(g, "ld.local.u32", arena_printf(g->arena, "[%s+%d]", context, QUEUE_BYTES + 4), NULL);
    line(g, "@%s bra %s;", op(g, "%p", "setp.ne.u32", count, width), not_full);

    OpenLoop drain = open_loop(g, "0", "1", "lt.u32", width);
    absorb(g, word(g, "ld.local.s8", arena_printf(g->arena, "[%s]", add_scaled(g, context, drain.counter, 1)), NULL));
    close_loop(g, drain);
    line(g, "st.local.u32 [%s+%d], 0;\n%s:", context, QUEUE_BYTES, not_full);
    if (pick(g, 4) == 0)
        line(g, "@%s bra %s;", any_condition(g), feed.end);
    close_loop(g, feed);
    absorb(g, word(g, "ld.local.u32", arena_printf(g->arena, "[%s+%d]", context, QUEUE_BYTES), NULL));
}

/* The words of `out` that the kernel's end leaves alone, for the thread so many further on in the block. */
static Reg free_words_of(Generator *g, unsigned turn)
{
    return op(g, "%rd", "add.s64", add_scaled(g, "%out", "%g", 4 * ROW_WORDS),
              number(g, 4 * (FIRST_FREE_WORD + turn * ROW_WORDS)));
}

static void pass_over(Generator *g, Reg words, Reg trips)
{
    Reg start = ONE_OF(g, "0", "0", "%g");
    const char *test = ONE_OF(g, "lt.u32", "lt.s32");
    OpenLoop loop = open_loop(g, start, "1", test, word(g, "add.s32", start, trips));
    Place place = {".global", add_scaled(g, words, word(g, "sub.s32", loop.counter, start), 4)};

    if (pick(g, 4))
        absorb(g, word(g, ONE_OF(g, "ld.global.u32", "ld.global.cs.u32"), arena_printf(g->arena, "[%s]", place.address),
                       NULL));
    if (pick(g, 4) == 0)
        access_word(g, place, 0, true);
    else if (pick(g, 3))
        line(g, "st.global.u32 [%s], %s;", place.address, any_variable(g));
    close_loop(g, loop);
}

/* Passes over the thread's own words with waits between them, and perhaps one over a neighbour's. */
void passes_statement(Generator *g)
{
    Reg trips = pick(g, 2) ? number(g, FREE_WORDS) : word(g, "add.s32", word(g, "and.b32", "%t", "1"), "3");

    for (unsigned count = 2 + pick(g, 2); count > 0; count--) {
        pass_over(g, free_words_of(g, 0), trips);
        if (g->team.kind < TEAM_BLOCK)
            continue;
        wait_for_team(g);
        if (pick(g, 3) == 0) {
            const char *last = new_name(g, "last");

            line(g, "@%s bra %s;", op(g, "%p", "setp.eq.u32", "%t", number(g, g->threads - 1)), last);
            pass_over(g, free_words_of(g, 1), trips);
            line(g, "%s:", last);
            wait_for_team(g);
        }
    }
}

/* Tests of the thread's place in the grid that only one of the blocks can fail. */
void edge_statement(Generator *g)
{
    Reg place = word(g, "add.s32", "%g", number(g, pick(g, 3)));
    Reg inside = op(g, "%p", "setp.lt.s32", place, number(g, g->threads + 2 + pick(g, g->threads / 2)));

    line(g, "@%s xor.b32 %%v0, %%v0, %s;", inside, any_variable(g));
    absorb(g, word(g, "min.s32", place, number(g, 2 * g->threads - 3)));
}

/* A recurrence from the thread's words in one shared array to those in another, or in the same one. */
void scan_statement(Generator *g)
{
    const char *from = declare_shared(g, 4 * RUN_WORDS * g->threads);
    const char *to = pick(g, 3) ? declare_shared(g, 4 * RUN_WORDS * g->threads) : from;

    if (!from || !to)
        return;

    Reg start = word(g, "mul.lo.s32", "%t", number(g, 4 * RUN_WORDS));
    Reg source = word(g, "add.s32", word(g, "mov.u32", from, NULL), start);
    Reg target = word(g, "add.s32", word(g, "mov.u32", to, NULL), start);
    for (unsigned i = 0; i < RUN_WORDS; i++)
        line(g, "st.shared.u32 [%s+%u], %s;", source, 4 * i, any_variable(g));
    for (unsigned i = 0; i < RUN_WORDS; i++) {
        absorb(g, word(g, "ld.shared.u32", arena_printf(g->arena, "[%s+%u]", source, 4 * i), NULL));
        line(g, "st.shared.u32 [%s+%u], %s;", target, 4 * ((i + 1) % RUN_WORDS), any_variable(g));
    }
    for (unsigned i = 0; i < 2; i++) {
        Reg offset = word(g, "shl.b32", any_below(g, RUN_WORDS), "2");

        absorb(g, load_word(g, (Place){".shared", word(g, "add.s32", i ? target : source, offset)}));
    }
}
