/* Branches, loops, and the choice of the next statement. */
#include "tests/compiler/random/generator.h"

OpenLoop open_loop(Generator *g, Reg start, Reg step, const char *test, Reg limit)
{
    OpenLoop loop = {word(g, "mov.u32", start, NULL), limit, step, test, NULL, NULL};

    loop.top = new_name(g, "top");
    loop.end = new_name(g, "end");
    line(g, "%s:%s", loop.top, pick(g, 3) ? "" : " .pragma \"nounroll\";");
    g->fn.counters[g->fn.loops++] = loop.counter;
    return loop;
}

void close_loop(Generator *g, OpenLoop loop)
{
    line(g, "add.s32 %s, %s, %s;", loop.counter, loop.counter, loop.step);
    line(g, "@%s bra %s;\n%s:", op(g, "%p", arena_printf(g->arena, "setp.%s", loop.test), loop.counter, loop.limit),
         loop.top, loop.end);
    g->fn.loops--;
}

void nested(Generator *g, Team team)
{
    Team outer = g->team;

    g->team = team;
    g->depth++;
    statements(g, 1 + pick(g, 4));
    g->depth--;
    g->team = outer;
}

/* A condition on which all of `*team` agree. It may narrow the team. */
static Reg any_team_condition(Generator *g, Team *team)
{
    static const struct {
        Reg value;
        unsigned kind;
    } shared_by[] = {{"%n", TEAM_GRID}, {"%ctaid.x", TEAM_BLOCK}, {"%warp_start", TEAM_WARP}};
    unsigned way = pick(g, 2 * COUNT_OF(shared_by));

    if (way >= COUNT_OF(shared_by)) {
        team->kind = TEAM_THREAD;
        return any_condition(g);
    }
    team->kind = MIN(team->kind, shared_by[way].kind);
    return op(g, "%p", "setp.gt.u32", word(g, "mov.u32", shared_by[way].value, NULL), "0");
}

static void if_statement(Generator *g)
{
    Team team = g->team;
    Reg condition = any_team_condition(g, &team);
    const char *otherwise = new_name(g, "else"), *end = new_name(g, "end");

    line(g, "@!%s bra %s;", condition, otherwise);
    nested(g, team);
    line(g, "bra %s;\n%s:", end, otherwise);
    if (pick(g, 2))
        nested(g, team);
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
    nested(g, style >= 3 || breaks ? (Team){.kind = TEAM_THREAD} : g->team);
    if (breaks) {
        line(g, "@%s bra %s;", any_condition(g), loop.end);
        nested(g, (Team){.kind = TEAM_THREAD});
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
        if (g->team.kind >= TEAM_WARP && g->threads % WARP_THREADS == 0)
            absorb(g, word(g, "shfl.sync.bfly.b32", a, "1, 31, -1"));
        else if (!has(g, FEATURE_BARRIERS) && pick(g, 3) == 0)
            line(g, "@%s bra done;", op(g, "%p", "setp.lt.u32", a, "400000000"));
        break;
    default:
        absorb(g, any_word(g, 1 + pick(g, 3)));
    }
}

enum { MAX_DEPTH = 3, ALWAYS = FEATURE_COUNT };

typedef struct {
    Statement write;
    unsigned feature, weight;
    bool nests;
} StatementKind;

static const StatementKind kinds[] = {
    {if_statement, ALWAYS, 1, true},
    {loop_statement, ALWAYS, 2, true},
    {scalar_statement, ALWAYS, 2, false},
    {global_statement, ALWAYS, 2, false},
    {polynomial_statement, ALWAYS, 2, false},
    {scratch_statement, ALWAYS, 1, false},
    {local_statement, FEATURE_LOCALS, 4, false},
    {private_statement, FEATURE_PRIVATES, 3, false},
    {exchange_statement, FEATURE_BARRIERS, 3, false},
    {published_statement, FEATURE_BARRIERS, 1, false},
    {split_statement, FEATURE_NAMED_BARRIERS, 2, true},
    {handover_statement, FEATURE_NAMED_BARRIERS, 1, false},
    {stagger_statement, FEATURE_STAGGER, 2, true},
    {grid_statement, FEATURE_GRID_WAITS, 3, false},
    {call_statement, FEATURE_CALLS, 2, true},
    {global_statement, FEATURE_POINTERS, 3, false},
    {reroute_statement, FEATURE_ROUTE, 2, false},
    {view_statement, FEATURE_VIEWS, 2, false},
    {float_statement, FEATURE_FUSION, 2, false},
    {carry_statement, FEATURE_FUSION, 1, false},
    {recurrence_statement, FEATURE_FUSION, 1, false},
    {table_statement, FEATURE_HABITS, 2, true},
    {context_statement, FEATURE_HABITS, 1, true},
    {passes_statement, FEATURE_HABITS, 2, true},
    {edge_statement, FEATURE_HABITS, 2, false},
    {scan_statement, FEATURE_HABITS, 4, false},
    {stream_statement, FEATURE_STREAMS, 4, true},
    {neighbour_statement, FEATURE_LAUNCHES, 5, false},
    {wide_sum_statement, FEATURE_LAUNCHES, 1, false},
    {approximation_statement, FEATURE_APPROXIMATIONS, 2, false},
};

static unsigned weight_here(const Generator *g, const StatementKind *kind)
{
    bool is_too_deep = g->depth >= MAX_DEPTH || g->fn.loops + 1 >= MAX_LOOPS;

    return (kind->feature == ALWAYS || has(g, kind->feature)) && !(kind->nests && is_too_deep) ? kind->weight : 0;
}

static Statement any_statement(Generator *g)
{
    const StatementKind *kind = kinds;
    unsigned total = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        total += weight_here(g, &kinds[i]);
    for (unsigned left = pick(g, total); left >= weight_here(g, kind); kind++)
        left -= weight_here(g, kind);
    return kind->write;
}

void statements(Generator *g, unsigned count)
{
    for (; count > 0 && g->budget > 0; count--) {
        g->budget--;
        any_statement(g)(g);
    }
}
