/* Random uses of buffers and of the module's tables. */
#include "tests/compiler/random/generator.h"

void declare_tables(Generator *g)
{
    text_add(&g->module, ".const .align 4 .u32 fixed[8] = {5, 2, 7, 0, 3, 6, 1, 4};\n"
                         ".const .align 4 .u32 loose[8] = {0, 1, 2, 3, 4, 5, 6, 7};\n"
                         ".global .align 4 .u32 route[8] = {3, 1, 2, 0, 7, 5, 6, 4};\n"
                         ".global .align 4 .u32 arrived;\n");
    g->route_way = pick(g, ROUTE_WAYS);
    if (has(g, FEATURE_ROUTE) && g->route_way != ROUTE_BY_NAME)
        text_printf(&g->module, ".global .align 8 .u64 route_address%s;\n",
                    g->route_way == ROUTE_BY_INITIALISER ? " = generic(route)" : "");
}

Reg any_table_entry(Generator *g, Reg index)
{
    const char *table = has(g, FEATURE_ROUTE) && pick(g, 4) ? "route" : ONE_OF(g, "fixed", "fixed", "route", "loose");
    Reg address = add_scaled(g, op(g, "%rd", "mov.u64", table, NULL), index, 4);

    return load_word(g, (Place){text_equal(table, "route") ? ".global" : ".const", address});
}

static void write_route(Generator *g)
{
    Reg address = g->route_way == ROUTE_BY_INITIALISER ? NULL : op(g, "%rd", "cvta.global.u64", "route", NULL);

    if (g->route_way == ROUTE_BY_MEMORY)
        line(g, "@%s st.global.u64 [route_address], %s;", op(g, "%p", "setp.eq.u32", "%t", "0"), address);
    wait_for_team(g);
    if (g->route_way != ROUTE_BY_NAME)
        address = op(g, "%rd", "ld.global.u64", "[route_address]", NULL);
    address = add_scaled(g, address, "%t", 4);

    Reg value = any_below(g, TABLE_LENGTH);
    line(g, "@%s st.u32 [%s], %s;", op(g, "%p", "setp.lt.u32", "%t", number(g, TABLE_LENGTH)), address, value);
    wait_for_team(g);
}

void reroute_statement(Generator *g)
{
    if (g->team.kind < TEAM_BLOCK)
        return;
    if (has(g, FEATURE_CALLS) && pick(g, 2))
        in_callee(g, write_route);
    else
        write_route(g);
}

static void read_run(Generator *g)
{
    unsigned bytes = pick(g, 3) ? 4 : 1 + pick(g, 2), count = 2 + pick(g, 16 / bytes);
    Reg start = pick(g, 2) ? "0" : pick(g, 2) ? "%n" : any_below(g, 4);
    Reg base = add_scaled(g, pick(g, 3) ? "%in_row" : "%in", start, 4);
    char sign = pick(g, 2) ? 's' : 'u';

    for (unsigned i = 0; i < count; i++)
        absorb(g, word(g, arena_printf(g->arena, "ld.global.%c%u", sign, 8 * bytes),
                       arena_printf(g->arena, "[%s+%u]", base, bytes * i), NULL));
}

/* The thread's row of `rows`, or of a buffer whose address comes from memory and may be that of `rows`. */
static Place any_row(Generator *g)
{
    if (!has(g, FEATURE_POINTERS) || pick(g, 3) == 0)
        return (Place){".global", "%row"};

    Reg entry = add_scaled(g, "%pointers", pick(g, 2) ? "1" : any_below(g, 2), 8);
    Reg buffer = op(g, "%rd", "ld.global.u64", arena_printf(g->arena, "[%s]", entry), NULL);
    bool is_generic = pick(g, 2);

    buffer = is_generic ? buffer : op(g, "%rd", "cvta.to.global.u64", buffer, NULL);
    return (Place){is_generic ? "" : ".global", add_scaled(g, buffer, "%g", 4 * ROW_WORDS)};
}

static void access_row(Generator *g, Reg index)
{
    Place row = any_row(g);

    access_word(g, (Place){row.space, add_scaled(g, row.address, index, 4)}, 0, true);
}

/* Neighbouring words of the thread's own row, with an access between them that may or may not be to one of those. */
static void update_run(Generator *g)
{
    unsigned first = pick(g, 2) ? 4 : pick(g, 4), loads = pick(g, 2);

    for (unsigned i = first; i < first + 4; i++) {
        if (loads)
            absorb(g, word(g, "ld.global.u32", arena_printf(g->arena, "[%%row+%u]", 4 * i), NULL));
        else
            line(g, "st.global.u32 [%%row+%u], %s;", 4 * i, any_variable(g));
        if (pick(g, 3) == 0)
            access_row(g, pick(g, 2) ? any_below(g, ROW_WORDS) : number(g, first + 2));
    }
}

/* The sum wraps, or may; the mask brings it back within the buffer. */
static void read_wrapped(Generator *g)
{
    Reg index = word(g, "add.s32", "%g", "%k");

    for (unsigned i = 0; i < 2; i++) {
        Reg wide =
            op(g, "%rd", ONE_OF(g, "cvt.s64.s32", "cvt.u64.u32"), word(g, "add.s32", index, number(g, 5 * i)), NULL);
        Reg high = word(g, "cvt.u32.u64", op(g, "%rd", "shr.u64", wide, "29"), NULL);

        absorb(g, word(g, "ld.global.u32",
                       arena_printf(g->arena, "[%s]", add_scaled(g, "%in", word(g, "and.b32", high, "15"), 4)), NULL));
    }
}

void global_statement(Generator *g)
{
    switch (pick(g, 7)) {
    case 0:
    case 1:
        read_run(g);
        break;
    case 2:
        update_run(g);
        break;
    case 3:
        read_wrapped(g);
        break;
    case 4:
        line(g, "%s",
             ONE_OF(g, "red.global.add.u32 [%total], %v0;", "membar.cta;", "st.volatile.global.u32 [%row], %v1;"));
        break;
    case 5:
        line(g, "st.global.u32 [%%row+4], %s;", word(g, "add.s32", word(g, "ld.global.u32", "[%row+4]", NULL), "%v0"));
        break;
    default:
        access_row(g, any_below(g, ROW_WORDS));
    }
}
