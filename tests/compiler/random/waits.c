/* Threads that wait for each other, and what they hand over when they do. Each statement keeps within its team. */
#include "tests/compiler/random/generator.h"

enum { MAX_NAMED_BARRIERS = 15, GRID_PATIENCE = 100000 };

/* The members may meet at different instructions. */
static void meet_anywhere(Generator *g)
{
    if (g->team.kind >= TEAM_BLOCK)
        line(g, "barrier.sync 0;");
    else if (g->team.kind == TEAM_FIRST_WARPS)
        line(g, "barrier.sync %u, %u;", g->team.barrier, g->team.threads);
    else
        line(g, "bar.warp.sync %%warp_mask;");
}

void wait_for_team(Generator *g)
{
    if (g->team.kind >= TEAM_BLOCK)
        line(g, "bar.sync 0;");
    else
        meet_anywhere(g);
}

static Reg any_member(Generator *g)
{
    if (g->team.kind == TEAM_WARP)
        return word(g, "add.s32", word(g, "rem.u32", any_variable(g), "%warp_size"), "%warp_start");
    return any_below(g, g->team.kind == TEAM_FIRST_WARPS ? g->team.threads : g->threads);
}

/* Its name is NULL if there is no room for it. */
static Mailbox new_mailbox(Generator *g)
{
    Mailbox box = {.turn = pick(g, 2) ? pick(g, g->threads) : 0};

    box.stride = pick(g, 4) ? 1 : 1 + pick(g, 16);
    box.name = declare_shared(g, 4 * box.stride * g->threads);
    return box;
}

static Place slot_of(Generator *g, Mailbox box, Reg thread)
{
    if (box.turn)
        thread = word(g, "rem.u32", word(g, "add.s32", thread, number(g, box.turn)), number(g, g->threads));
    return (Place){".shared",
                   word(g, "mad.lo.s32", thread,
                        arena_printf(g->arena, "%u, %s", 4 * box.stride, word(g, "mov.u32", box.name, NULL)))};
}

static bool may_repeat(const Generator *g)
{
    return g->fn.loops || g->repeats;
}

/* Each member writes its word of a new array, and reads another's after a wait. In a loop, some threads may keep
 * their words from the first trip. A copy may also stay in flight across another exchange, and never be read. */
void exchange_statement(Generator *g)
{
    Mailbox box = g->team.kind == TEAM_THREAD ? (Mailbox){0} : new_mailbox(g);

    if (!box.name)
        return;

    Reg address = slot_of(g, box, "%t").address;
    if (may_repeat(g))
        wait_for_team(g);
    if (pick(g, has(g, FEATURE_LAUNCHES) ? 30 : 5) == 0) {
        line(g, "cp.async.ca.shared.global [%s], [%%in_row], 4;\ncp.async.commit_group;", address);
        exchange_statement(g);
        line(g, "cp.async.wait_group 0;");
        if (pick(g, 2))
            return;
    } else if (g->fn.loops && pick(g, 3) == 0) {
        Reg is_new = new_name(g, "%p"), writes = op(g, "%p", "or.pred", is_new, op(g, "%p", "setp.gt.u32", "%t", "5"));

        text_printf(&g->fn.declarations, "mov.pred %s, 1;\n", is_new);
        line(g, "@%s st.shared.u32 [%s], %s;\nmov.pred %s, 0;", writes, address, any_variable(g), is_new);
    } else {
        line(g, "st.shared.u32 [%s], %s;", address, any_variable(g));
    }
    wait_for_team(g);
    absorb(g, load_word(g, slot_of(g, box, any_member(g))));
    if (pick(g, 2))
        wait_for_team(g);
    if (g->depth == 0 && pick(g, 3) == 0)
        VEC_PUSH(g->arena, g->fn.published, box);
}

void published_statement(Generator *g)
{
    if (g->fn.published.count) {
        Mailbox box = g->fn.published.items[pick(g, (unsigned)g->fn.published.count)];

        absorb(g, load_word(g, slot_of(g, box, any_below(g, g->threads))));
    }
}

/* Some of the block's warps, but not all: a count of threads. 0 if it has only one. */
static unsigned any_first_warps(Generator *g, unsigned threads)
{
    unsigned choices = (threads - 1) / WARP_THREADS;

    return choices ? WARP_THREADS * (1 + pick(g, choices)) : 0;
}

/* 0 if the team cannot use one. */
static unsigned new_barrier(Generator *g)
{
    bool is_possible =
        g->team.kind >= TEAM_BLOCK && g->threads > WARP_THREADS && g->named_barriers < MAX_NAMED_BARRIERS;

    return is_possible ? ++g->named_barriers : 0;
}

/* The first warps go on as a team with a barrier of its own, and the others each alone. */
void split_statement(Generator *g)
{
    Team first = {.kind = TEAM_FIRST_WARPS, .barrier = new_barrier(g)};
    const char *others = new_name(g, "others"), *end = new_name(g, "end");

    if (!first.barrier)
        return;
    first.threads = any_first_warps(g, g->threads);
    line(g, "@%s bra %s;", op(g, "%p", "setp.ge.u32", "%t", number(g, first.threads)), others);
    nested(g, first);
    line(g, "bra %s;\n%s:", end, others);
    nested(g, (Team){.kind = TEAM_WARP});
    line(g, "%s:", end);
}

/* The first warps write and go on. The others wait for that, and read. */
void handover_statement(Generator *g)
{
    unsigned barrier = g->threads % WARP_THREADS ? 0 : new_barrier(g);
    Mailbox box = barrier ? new_mailbox(g) : (Mailbox){0};
    const char *readers = new_name(g, "readers"), *end = new_name(g, "end");

    if (!box.name)
        return;

    unsigned writers = any_first_warps(g, g->threads);
    if (may_repeat(g))
        wait_for_team(g);
    line(g, "@%s bra %s;", op(g, "%p", "setp.ge.u32", "%t", number(g, writers)), readers);

    Reg address = slot_of(g, box, "%t").address;
    line(g, "st.shared.u32 [%s], %s;\nbarrier.arrive %u, %u;", address, any_variable(g), barrier, g->threads);
    line(g, "bra %s;\n%s:\nbarrier.sync %u, %u;", end, readers, barrier, g->threads);
    absorb(g, load_word(g, slot_of(g, box, any_below(g, writers))));
    line(g, "%s:", end);
}

static void meet_if(Generator *g, const char *skip_guard)
{
    const char *end = new_name(g, "end");

    line(g, "%s bra %s;", skip_guard, end);
    if (has(g, FEATURE_CALLS) && pick(g, 2))
        in_callee(g, meet_anywhere);
    else
        meet_anywhere(g);
    line(g, "%s:", end);
}

/* All members run the same stages, with a meeting after each but the last. Some meet the others once before they
 * start, and so stay a stage behind. Whole warps lag within a block, and lanes within a warp. */
void stagger_statement(Generator *g)
{
    Team outer = g->team;

    if (outer.kind == TEAM_THREAD)
        return;
    if (g->threads <= WARP_THREADS || pick(g, 3) == 0)
        g->team.kind = TEAM_WARP;

    bool by_lanes = g->team.kind == TEAM_WARP;
    unsigned bound = by_lanes ? 1 + pick(g, 16) : any_first_warps(g, g->threads);
    Reg lags = op(g, "%p", ONE_OF(g, "setp.lt.u32", "setp.ge.u32"), by_lanes ? word(g, "and.b32", "%t", "31") : "%t",
                  number(g, bound));

    meet_if(g, arena_printf(g->arena, "@!%s", lags));
    for (unsigned stages = 1 + pick(g, 3); stages > 0; stages--) {
        nested(g, (Team){.kind = by_lanes ? TEAM_THREAD : TEAM_WARP});
        if (stages > 1)
            meet_anywhere(g);
    }
    meet_if(g, arena_printf(g->arena, "@%s", lags));
    g->team = outer;
}

/* A cooperative launch passes the address of a workspace, whose second word is for this. */
static Reg grid_counter(Generator *g)
{
    if (!has(g, FEATURE_COOPERATIVE))
        return op(g, "%rd", "cvta.global.u64", "arrived", NULL);

    Reg high = word(g, "mov.u32", "%envreg1", NULL), low = word(g, "mov.u32", "%envreg2", NULL);
    return op(g, "%rd", "add.s64", op(g, "%rd", "mov.b64", arena_printf(g->arena, "{%s, %s}", low, high), NULL), "4");
}

/* The blocks' shares add up to 2^31, so the counter's top bit turns when all have come. A block that runs out of
 * patience spoils its results and goes on, since a GPU that hangs is of no use to the next test. */
static void wait_for_grid(Generator *g)
{
    const char *poll = new_name(g, "poll"), *end = new_name(g, "end");

    line(g, "bar.sync 0;\n@%s bra %s;", op(g, "%p", "setp.ne.u32", "%t", "0"), end);

    Reg counter = arena_printf(g->arena, "[%s]", grid_counter(g));
    Reg rest = word(g, "sub.s32", "-2147483647", word(g, "mov.u32", "%nctaid.x", NULL));
    Reg share = word(g, "selp.b32", rest, arena_printf(g->arena, "1, %s", op(g, "%p", "setp.eq.u32", "%g", "0")));
    Reg patience = word(g, "mov.u32", number(g, GRID_PATIENCE), NULL);

    line(g, "membar.gl;");

    Reg before = word(g, "atom.add.u32", counter, share);
    line(g, "%s:\nsub.s32 %s, %s, 1;", poll, patience, patience);

    const char *read = ONE_OF(g, "ld.volatile.u32", "ld.acquire.gpu.u32", "ld.relaxed.gpu.u32", "atom.or.b32");
    Reg now = word(g, read, counter, text_starts_with(read, "atom") ? "0" : NULL);
    Reg waits = op(g, "%p", "setp.ge.s32", word(g, "xor.b32", now, before), "0");
    line(g, "@%s bra %s;", op(g, "%p", "and.pred", waits, op(g, "%p", "setp.ne.s32", patience, "0")), poll);
    line(g, "membar.gl;\n@%s not.b32 %%v0, %%v0;\n%s:\nbar.sync 0;", waits, end);
}

/* Each thread posts a word in its row of `out`, and reads that of a thread in the next block. */
static void exchange_in_grid(Generator *g)
{
    Reg threads = word(g, "mul.lo.s32", word(g, "mov.u32", "%nctaid.x", NULL), number(g, g->threads));
    Reg other = word(g, "rem.u32", word(g, "add.s32", "%g", number(g, g->threads + pick(g, 3))), threads);
    Reg board = op(g, "%rd", "add.s64", "%out", "16"), own = add_scaled(g, board, "%g", 4 * ROW_WORDS);

    line(g, "st.global.u32 [%s], %s;", own, any_variable(g));
    wait_for_grid(g);
    absorb(g, load_word(g, (Place){".global", add_scaled(g, board, other, 4 * ROW_WORDS)}));
    wait_for_grid(g);
}

void grid_statement(Generator *g)
{
    if (g->team.kind != TEAM_GRID)
        return;
    g->waits_for_grid = true;
    if (has(g, FEATURE_CALLS))
        in_callee(g, exchange_in_grid);
    else
        exchange_in_grid(g);
}
