/* Random uses of a thread's own arrays. For each pattern that a pass wants there is a near miss that it must leave
 * alone. */
#include "tests/compiler/random/generator.h"

#include <string.h>

enum { MAX_SHARED_BYTES = 32768 };

void access_word(Generator *g, Place place, unsigned offset, bool may_load)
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

Reg add_scaled(Generator *g, Reg base, Reg index, unsigned scale)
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

    array.indexing = has(g, FEATURE_ROUTE) && pick(g, 2) ? BY_TABLE : pick(g, INDEXING_COUNT);
    if (array.indexing == BY_DATA && pick(g, 2))
        array.words *= 4;
    text_printf(&g->fn.declarations, ".local .align 16 .b8 %s[%u];\n", array.name, 4 * array.words);

    OpenLoop loop = open_loop(g, "0", "1", "ne.s32", number(g, array.words));
    Place place = local_place(g, &array, loop.counter, 4);
    line(g, "st%s.u32 [%s], %s;", place.space, place.address, word(g, "xor.b32", any_variable(g), loop.counter));
    close_loop(g, loop);
    if (array.indexing == BY_MEMBER)
        line(g, "st.local.u32 [%s+16], 0;", array.name);
    VEC_PUSH(g->arena, g->fn.locals, array);
}

const char *declare_shared(Generator *g, unsigned bytes)
{
    const char *name = new_name(g, "shared");

    if (g->shared_bytes + bytes > MAX_SHARED_BYTES)
        return NULL;
    g->shared_bytes += bytes;
    text_printf(pick(g, 4) ? &g->fn.declarations : &g->module, ".shared .align 4 .b8 %s[%u];\n", name, bytes);
    return name;
}

static Place private_place(Generator *g, const PrivateArray *array, Reg row, Reg thread)
{
    Reg address = word(g, "mad.lo.s32", thread,
                       arena_printf(g->arena, "%u, %s", array->thread_bytes, word(g, "mov.u32", array->name, NULL)));

    return (Place){".shared", word(g, "mad.lo.s32", row, arena_printf(g->arena, "%u, %s", array->row_bytes, address))};
}

/* Its name is NULL if there is no room for it. */
static PrivateArray new_private(Generator *g, unsigned rows)
{
    bool by_rows = pick(g, 2);
    PrivateArray array = {declare_shared(g, 4 * rows * g->threads), rows, by_rows ? 4 * g->threads : 4,
                          by_rows ? 4 : 4 * rows, false};

    for (unsigned row = 0; array.name && row < rows; row++) {
        Reg address = private_place(g, &array, number(g, row), "%t").address;

        line(g, "st.shared.u32 [%s], %s;", address, any_variable(g));
    }
    return array;
}

void declare_arrays(Generator *g)
{
    for (unsigned count = has(g, FEATURE_LOCALS) ? 1 + pick(g, 2) : 0; count > 0; count--)
        declare_local(g);
    for (unsigned count = has(g, FEATURE_PRIVATES) ? 1 + pick(g, 2) : 0; count > 0; count--) {
        PrivateArray array = new_private(g, 1 + pick(g, 4));

        array.is_dead = pick(g, 5) == 0;
        if (array.name)
            VEC_PUSH(g->arena, g->fn.privates, array);
    }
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

    if (!strstr(text_string(&g->module), " stir("))
        text_add(&g->module,
                 ".func (.param .b32 result) stir(.param .b64 array, .param .b32 how)\n"
                 "{\n.reg .b64 %a; .reg .b32 %h, %x; .reg .pred %odd;\n"
                 "ld.param.u64 %a, [array];\nld.param.u32 %h, [how];\nld.u32 %x, [%a+8];\nst.param.b32 [result], %x;\n"
                 "setp.lt.s32 %odd, %h, 0;\n@%odd ret;\nadd.s32 %x, %x, %h;\nst.u32 [%a+4], %x;\nret;\n}\n");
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
    Reg index = array->indexing == BY_TABLE ? any_table_entry(g, loop.counter) : loop.counter;

    access_word(g, local_place(g, array, index, 4), 0, true);
    if (g->depth < MAX_LOOPS && pick(g, 2))
        nested(g, (Team){.kind = TEAM_THREAD});
    if (pick(g, 2))
        line(g, "@%s bra %s;", any_condition(g), loop.end);
    access_word(g, local_place(g, array, index, 4), 0, true);
    close_loop(g, loop);
    if (pick(g, 2))
        access_word(g, local_place(g, array, loop.counter, 4), 0, true);
}

static Reg pass_through(Generator *g, Place place, Reg value)
{
    Reg back = new_name(g, "%f");

    line(g, "st%s.f32 [%s], %s;\nld%s.f32 %s, [%s];", place.space, place.address, value, place.space, back,
         place.address);
    return back;
}

void local_statement(Generator *g)
{
    const LocalArray *array = g->fn.locals.count ? &g->fn.locals.items[pick(g, (unsigned)g->fn.locals.count)] : NULL;

    if (!array)
        return;
    if (array->indexing == BY_MEMBER && g->fn.loops < MAX_LOOPS && pick(g, 3) == 0)
        pad_member(g, array);
    else if (array->indexing == BY_MEMBER)
        append_to_member(g, array);
    else if (has(g, FEATURE_FUSION) && pick(g, 6) == 0)
        absorb_sum(g, pass_through(g, local_place(g, array, "2", 4), any_product(g)));
    else if (pick(g, 4) == 0)
        access_wide(g, local_place(g, array, array->indexing == BY_DATA ? any_below(g, array->words / 4) : "1", 16));
    else if (array->indexing == BY_DATA)
        access_word(g, local_place(g, array, any_below(g, pick(g, 3) ? array->words : 3), 4), 0, true);
    else if (array->indexing == BY_CALLEE)
        call_with(g, array);
    else if (g->fn.loops < MAX_LOOPS)
        walk_array(g, array);
}

void private_statement(Generator *g)
{
    const PrivateArray *array =
        g->fn.privates.count ? &g->fn.privates.items[pick(g, (unsigned)g->fn.privates.count)] : NULL;
    unsigned style = pick(g, 12);

    if (!array)
        return;
    if (style == 0 && g->team.kind >= TEAM_BLOCK && !array->is_dead) {
        /* The next slot, or that of the first thread in this one's column of the block. */
        Reg other = array->row_bytes > 4 && array->rows > 1 ? word(g, "add.s32", "%t", "1")
                                                            : word(g, "mov.u32", "%tid.x", NULL);

        wait_for_team(g);
        absorb(g, word(g, "ld.shared.u32", arena_printf(g->arena, "[%s]", private_place(g, array, "0", other).address),
                       NULL));
        wait_for_team(g);
    } else if (style == 1 && !array->is_dead) {
        absorb_sum(g, pass_through(g, private_place(g, array, "0", "%t"), any_product(g)));
    } else if (style < 5 && g->fn.loops < MAX_LOOPS) {
        OpenLoop loop = open_loop(g, "0", "1", "lt.u32", number(g, array->rows));

        access_word(g, private_place(g, array, loop.counter, "%t"), 0, !array->is_dead);
        close_loop(g, loop);
    } else {
        access_word(
            g, private_place(g, array, style == 5 ? any_below(g, array->rows) : number(g, pick(g, array->rows)), "%t"),
            0, !array->is_dead);
    }
}

static Reg any_index(Generator *g, unsigned count)
{
    if (pick(g, 2))
        return any_below(g, count);
    return word(g, "rem.u32", any_table_entry(g, number(g, pick(g, TABLE_LENGTH))), number(g, count));
}

/* A small array, shared or local, that no other statement uses. */
void scratch_statement(Generator *g)
{
    unsigned words = 2 + pick(g, 3);
    bool is_local = shares_nothing(g) || (has(g, FEATURE_LOCALS) ? pick(g, 2) : pick(g, 6) == 0);
    LocalArray local = {new_name(g, "local"), words, BY_DATA};
    PrivateArray shared = is_local ? (PrivateArray){0} : new_private(g, words);

    if (!shared.name) {
        text_printf(&g->fn.declarations, ".local .align 4 .b8 %s[%u];\n", local.name, 4 * words);
        for (unsigned i = 0; i < words; i++)
            line(g, "st.local.u32 [%s+%u], %s;", local.name, 4 * i, any_variable(g));
    }
    for (unsigned count = 1 + pick(g, 3); count > 0; count--) {
        Reg index = any_index(g, words);
        Place place = shared.name ? private_place(g, &shared, index, "%t") : local_place(g, &local, index, 4);

        if (count > 1)
            access_word(g, place, 0, true);
        else
            absorb(g, load_word(g, place));
    }
}

/* An address near `start`, by `offset` in two steps, between which it is widened. */
static Reg wide_address(Generator *g, Reg start, Reg offset)
{
    int detour = 4 * ((int)pick(g, 9) - 4);
    Reg narrow = word(g, "add.s32", start, number(g, detour));
    Reg wide = op(g, "%rd", ONE_OF(g, "cvt.u64.u32", "cvt.u64.u32", "cvt.s64.s32"), narrow, NULL);

    return op(g, "%rd", "add.s64", op(g, "%rd", "sub.s64", wide, number(g, detour)),
              op(g, "%rd", "cvt.u64.u32", offset, NULL));
}

/* Works out two addresses in one array by ways that may pass outside it. Only their difference reaches the result. */
void view_statement(Generator *g)
{
    PrivateArray array = new_private(g, 1);

    if (!array.name)
        return;

    Reg start = word(g, "mov.u32", array.name, NULL);
    Reg own = wide_address(g, start, word(g, "shl.b32", "%t", "2"));
    Reg other = wide_address(g, start, number(g, 4LL * pick(g, g->threads)));
    Reg test = op(g, "%p", ONE_OF(g, "setp.eq.u64", "setp.lt.u64", "setp.ge.s64"), own, other);

    absorb(g, word(g, "selp.b32", "5",
                   arena_printf(g->arena, "%s, %s", word(g, "cvt.u32.u64", op(g, "%rd", "sub.s64", own, other), NULL),
                                test)));
    if (pick(g, 2))
        access_word(g, (Place){".shared", own}, 0, true);
}
