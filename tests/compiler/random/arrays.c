/* Random uses of memory. For each pattern that a pass wants there is a near miss that it must leave alone. */
#include "tests/compiler/random/generator.h"

typedef struct {
    const char *space; /* ".local", or "" for a generic address */
    Reg address;
} Place;

/* A load or store of a word, or of something narrower within it. */
static void access_word(Generator *g, Place place, unsigned offset, bool may_load)
{
    unsigned bytes = pick(g, 3) ? 4 : 1 + pick(g, 2);

    offset += bytes * pick(g, 4 / bytes);
    if (may_load && pick(g, 2)) {
        Reg value = new_name(g, "%r");

        line(g, "ld%s.%c%u %s, [%s+%u];", place.space, pick(g, 2) ? 's' : 'u', 8 * bytes, value, place.address, offset);
        absorb(g, value);
    } else {
        line(g, "st%s.u%u [%s+%u], %s;", place.space, 8 * bytes, place.address, offset, any_word(g, 1));
    }
}

static Reg add_scaled(Generator *g, Reg base, Reg index, unsigned scale)
{
    return op(g, "%rd", "add.s64", base,
              op(g, "%rd", pick(g, 2) ? "mul.wide.u32" : "mul.wide.s32", index, number(g, scale)));
}

static Place local_place(Generator *g, const LocalArray *array, Reg index, unsigned scale)
{
    Reg base = op(g, "%rd", "mov.u64", array->name, NULL);
    bool generic = pick(g, 4) == 0;

    return (Place){generic ? "" : ".local",
                   add_scaled(g, generic ? op(g, "%rd", "cvta.local.u64", base, NULL) : base, index, scale)};
}

/* Sixteen aligned bytes, as vectors and doublewords. */
static void access_wide(Generator *g, Place place)
{
    Reg a = new_name(g, "%r"), b = new_name(g, "%r"), wide = new_name(g, "%rd");

    line(g, "ld%s.v2.u32 {%s, %s}, [%s+8];", place.space, a, b, place.address);
    line(g, "ld%s.u64 %s, [%s];", place.space, wide, place.address);
    line(g, "st%s.u64 [%s+8], %s;", place.space, place.address,
         op(g, "%rd", "mul.lo.s64", wide, "6364136223846793005"));
    line(g, "st%s.v2.u32 [%s], {%s, %s};", place.space, place.address, b, any_variable(g));
    absorb(g, a);
}

static void declare_local(Generator *g)
{
    LocalArray array = {new_name(g, "local"), TABLE_LENGTH + 4 * pick(g, 3), 0};

    array.indexing = pick(g, INDEXING_COUNT);
    text_printf(&g->declarations, ".local .align 16 .b8 %s[%u];\n", array.name, 4 * array.words);

    OpenLoop loop = open_loop(g, "0", "1", "ne.s32", number(g, array.words));
    Place place = local_place(g, &array, loop.counter, 4);
    line(g, "st%s.u32 [%s], %s;", place.space, place.address, word(g, "xor.b32", any_variable(g), loop.counter));
    close_loop(g, loop);
    if (array.indexing == BY_MEMBER)
        line(g, "st.local.u32 [%s+16], 0;", array.name);
    VEC_PUSH(g->arena, g->locals, array);
}

static Place private_place(Generator *g, const PrivateArray *array, Reg row, Reg thread)
{
    Reg address = word(g, "mad.lo.s32", thread,
                       arena_printf(g->arena, "%u, %s", array->thread_bytes, word(g, "mov.u32", array->name, NULL)));

    return (Place){".shared", word(g, "mad.lo.s32", row, arena_printf(g->arena, "%u, %s", array->row_bytes, address))};
}

static void declare_private(Generator *g)
{
    PrivateArray array = {.name = new_name(g, "own"), .rows = 1 + pick(g, 4)};
    bool by_rows = pick(g, 2);

    array.is_dead = pick(g, 5) == 0;
    array.row_bytes = by_rows ? 4 * g->threads : 4;
    array.thread_bytes = by_rows ? 4 : 4 * array.rows;
    text_printf(&g->declarations, ".shared .align 4 .b8 %s[%u];\n", array.name, 4 * array.rows * g->threads);
    for (unsigned row = 0; row < array.rows; row++) {
        Reg address = private_place(g, &array, number(g, row), "%t").address;

        line(g, "st.shared.u32 [%s], %s;", address, any_variable(g));
    }
    VEC_PUSH(g->arena, g->privates, array);
}

void declare_arrays(Generator *g)
{
    for (unsigned count = pick(g, 3); count > 0; count--)
        declare_local(g);
    for (unsigned count = pick(g, 3); count > 0; count--)
        declare_private(g);
}

/* Like a hash context: word 4 counts the bytes in words 0 to 3. A count that runs on reaches the words after it. */
static void append_to_member(Generator *g, const LocalArray *array)
{
    bool runs_on = array->words > TABLE_LENGTH;
    Reg count = word(g, "ld.local.u32", arena_printf(g->arena, "[%s+16]", array->name), NULL);
    Place place = local_place(g, array, count, 1);

    line(g, "st%s.u8 [%s], %s;", place.space, place.address, any_variable(g));
    count = word(g, "add.s32", count, "1");

    Reg full = op(g, "%p", "setp.eq.s32", count, runs_on ? "2" : "16");
    if (runs_on)
        count = word(g, "and.b32", count, "23");
    line(g, "st.local.u32 [%s+16], %s;", array->name,
         word(g, "selp.b32", runs_on ? "20" : "0", arena_printf(g->arena, "%s, %s", count, full)));
    if (runs_on)
        line(g, "@%s st.local.u32 [%s+16], 0;", op(g, "%p", "setp.gt.u32", count, "22"), array->name);
    absorb(g, word(g, "ld.local.u32",
                   arena_printf(g->arena, "[%s+%s]", array->name, ONE_OF(g, "0", "12", "20", "20", "24")), NULL));
}

/* Pads from the count to the end of the buffer, or a little beyond, counting down as a front end would. */
static void pad_member(Generator *g, const LocalArray *array)
{
    Reg count = word(g, "ld.local.u32", arena_printf(g->arena, "[%s+16]", array->name), NULL);
    bool overruns = pick(g, 4) == 0;
    Reg start = word(g, "add.s32", word(g, "and.b32", count, "15"), overruns ? "8" : "0");
    OpenLoop loop = open_loop(g, word(g, "sub.s32", overruns ? "24" : "16", start), "-1", "ne.s32", "0");
    Place place = local_place(g, array, start, 1);

    line(g, "@%s st%s.u8 [%s], 128;", op(g, "%p", "setp.ne.s32", word(g, "shr.u32", start, "2"), "4"), place.space,
         place.address);
    line(g, "add.s32 %s, %s, 1;", start, start);
    close_loop(g, loop);
}

static void call_with(Generator *g, const LocalArray *array)
{
    Reg address = op(g, "%rd", "cvta.local.u64", array->name, NULL), result = new_name(g, "%r");

    line(g, "{ .param .b64 a; .param .b32 b; .param .b32 r;\nst.param.b64 [a], %s;\nst.param.b32 [b], %s;", address,
         any_variable(g));
    line(g, "call (r), stir, (a, b);\nld.param.b32 %s, [r]; }", result);
    absorb(g, result);
}

/* The loop may leave early, and its counter is used after it too. */
static void walk_array(Generator *g, const LocalArray *array)
{
    bool down = pick(g, 2);
    OpenLoop loop =
        down ? open_loop(g, "7", "-1", "gt.s32", "0") : open_loop(g, "0", "1", "lt.s32", pick(g, 3) ? "7" : "%n");
    Reg index = loop.counter;

    if (array->indexing == BY_TABLE) {
        Reg table = op(g, "%rd", "mov.u64", pick(g, 4) ? "fixed" : "loose", NULL);

        index = word(g, "ld.const.u32", arena_printf(g->arena, "[%s]", add_scaled(g, table, index, 4)), NULL);
    }
    access_word(g, local_place(g, array, index, 4), 0, true);
    if (pick(g, 2))
        line(g, "@%s bra %s;", any_condition(g), loop.end);
    access_word(g, local_place(g, array, index, 4), 0, true);
    close_loop(g, loop);
    if (pick(g, 2))
        access_word(g, local_place(g, array, loop.counter, 4), 0, true);
}

void local_statement(Generator *g)
{
    const LocalArray *array = g->locals.count ? &g->locals.items[pick(g, (unsigned)g->locals.count)] : NULL;

    if (!array)
        return;
    if (array->indexing == BY_MEMBER && g->loops < MAX_LOOPS && pick(g, 3) == 0)
        pad_member(g, array);
    else if (array->indexing == BY_MEMBER)
        append_to_member(g, array);
    else if (pick(g, 4) == 0)
        access_wide(g, local_place(g, array, array->indexing == BY_DATA ? any_below(g, array->words / 4) : "1", 16));
    else if (array->indexing == BY_DATA)
        access_word(g, local_place(g, array, any_below(g, pick(g, 3) ? array->words : 3), 4), 0, true);
    else if (array->indexing == BY_CALLEE)
        call_with(g, array);
    else if (g->loops < MAX_LOOPS)
        walk_array(g, array);
}

void private_statement(Generator *g)
{
    const PrivateArray *array = g->privates.count ? &g->privates.items[pick(g, (unsigned)g->privates.count)] : NULL;
    unsigned style = pick(g, 12);

    if (!array)
        return;
    if (style == 0 && g->has_barriers && !g->is_divergent && !array->is_dead) {
        /* The next slot, or that of the first thread in this one's column of the block. */
        Reg other = array->row_bytes > 4 && array->rows > 1 ? word(g, "add.s32", "%t", "1")
                                                            : word(g, "mov.u32", "%tid.x", NULL);

        line(g, "bar.sync 0;");
        absorb(g, word(g, "ld.shared.u32", arena_printf(g->arena, "[%s]", private_place(g, array, "0", other).address),
                       NULL));
        line(g, "bar.sync 0;");
    } else if (style == 1 && !array->is_dead) {
        /* A product that reaches its add only through memory is not fused. */
        Reg address = private_place(g, array, "0", "%t").address, a = any_float(g), b = any_float(g),
            back = new_name(g, "%f");

        line(g, "st.shared.f32 [%s], %s;\nld.shared.f32 %s, [%s];", address, op(g, "%f", "mul.f32", a, b), back,
             address);
        absorb_float(g, op(g, "%f", "add.f32", back, a));
    } else if (style < 5 && g->loops < MAX_LOOPS) {
        OpenLoop loop = open_loop(g, "0", "1", "lt.u32", number(g, array->rows));

        access_word(g, private_place(g, array, loop.counter, "%t"), 0, !array->is_dead);
        close_loop(g, loop);
    } else {
        access_word(
            g, private_place(g, array, style == 5 ? any_below(g, array->rows) : number(g, pick(g, array->rows)), "%t"),
            0, !array->is_dead);
    }
}

static Reg shared_word(Generator *g, const char *array, Reg index)
{
    return word(g, "mad.lo.s32", index, arena_printf(g->arena, "4, %s", word(g, "mov.u32", array, NULL)));
}

static void read_any_word(Generator *g, const char *array)
{
    absorb(g, word(g, "ld.shared.u32", arena_printf(g->arena, "[%s]", shared_word(g, array, any_below(g, g->threads))),
                   NULL));
}

/* Each thread writes its word of a new array, and reads another's after a barrier. In a loop, some threads may keep
 * their words from the first trip. A copy may also stay in flight across another exchange, and never be read. */
void exchange_statement(Generator *g)
{
    if (!g->has_barriers || g->is_divergent || g->exchanges++ >= MAX_EXCHANGES)
        return;

    const char *array = new_name(g, "mail");
    Reg address = shared_word(g, array, "%t");
    text_printf(&g->declarations, ".shared .align 4 .b8 %s[%u];\n", array, 4 * g->threads);
    if (g->loops)
        line(g, "bar.sync 0;");
    if (pick(g, 5) == 0) {
        line(g, "cp.async.ca.shared.global [%s], [%%in_row], 4;\ncp.async.commit_group;", address);
        exchange_statement(g);
        line(g, "cp.async.wait_group 0;");
        if (pick(g, 2))
            return;
    } else if (g->loops && pick(g, 3) == 0) {
        Reg is_new = new_name(g, "%p"), writes = op(g, "%p", "or.pred", is_new, op(g, "%p", "setp.gt.u32", "%t", "5"));

        text_printf(&g->declarations, "mov.pred %s, 1;\n", is_new);
        line(g, "@%s st.shared.u32 [%s], %s;\nmov.pred %s, 0;", writes, address, any_variable(g), is_new);
    } else {
        line(g, "st.shared.u32 [%s], %s;", address, any_variable(g));
    }
    line(g, "bar.sync 0;");
    read_any_word(g, array);
    if (pick(g, 2))
        line(g, "bar.sync 0;");
    if (g->depth == 0 && pick(g, 3) == 0)
        VEC_PUSH(g->arena, g->published, array);
}

void published_statement(Generator *g)
{
    if (g->published.count)
        read_any_word(g, g->published.items[pick(g, (unsigned)g->published.count)]);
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

/* Neighbouring words of the thread's own row, with an access between them that may or may not be to one of those. */
static void update_run(Generator *g)
{
    unsigned first = pick(g, 2) ? 4 : pick(g, 4), loads = pick(g, 2);

    for (unsigned i = first; i < first + 4; i++) {
        if (loads)
            absorb(g, word(g, "ld.global.u32", arena_printf(g->arena, "[%%row+%u]", 4 * i), NULL));
        else
            line(g, "st.global.u32 [%%row+%u], %s;", 4 * i, any_variable(g));
        if (pick(g, 4) == 0)
            access_word(g,
                        (Place){".global",
                                add_scaled(g, "%row", pick(g, 2) ? any_below(g, ROW_WORDS) : number(g, first + 2), 4)},
                        0, true);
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
        access_word(g, (Place){".global", add_scaled(g, "%row", any_below(g, ROW_WORDS), 4)}, 0, true);
    }
}
