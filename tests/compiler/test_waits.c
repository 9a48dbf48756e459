#include "compiler/analysis/waits.h"
#include "tests/compiler/small_ptx.h"
#include "tests/unit.h"

#define FUNCTION(name, body) ".func " name "() { " REGISTERS body " ret; }"
#define VARIABLES ".global .u32 flag; .shared .u32 near; .shared .u64 gate;"
#define UNTIL(load) "again: " load " setp.eq.u32 %p0, %r0, 0; @%p0 bra again;"
#define TEN_TIMES(body) "mov.u32 %r7, 0; again: " body " add.u32 %r7, %r7, 1; setp.lt.u32 %p0, %r7, 10; @%p0 bra again;"
#define SWAP_AGAIN(again) \
    "ld.global.u32 %r1, [flag]; again: add.u32 %r2, %r1, 1; atom.global.cas.b32 %r0, [flag], %r1, %r2; " again
#define SHUFFLE(mask) "shfl.sync.idx.b32 %r1, %t, 0, 31, " mask ";"
#define PEEK                                       \
    ".func (.param .b32 seen) peek() { " REGISTERS \
    "ld.volatile.global.u32 %r0, [flag]; st.param.b32 [seen], %r0; ret; }"
#define CALL_PEEK "{ .param .b32 got; call (got), peek; ld.param.b32 %r0, [got]; }"

typedef enum { REGULAR, HOLDS_UP, STAGGERS } Kind;

typedef struct {
    const char *functions, *body;
    unsigned in_step; /* barriers */
    Kind kind;
} BlockCase;

static void check_blocks(const BlockCase *cases, size_t count)
{
    for (const BlockCase *c = cases; c < cases + count; c++) {
        Arena *arena = arena_new();
        IrFunction *fn = small_ptx_new(arena_printf(arena, VARIABLES "%s", c->functions), c->body);
        Waits waits = waits_find(arena, fn);
        Kind kind = waits.stagger ? STAGGERS : waits.hold_up ? HOLDS_UP : REGULAR;
        unsigned in_step = 0;

        FOR_ALL_INSTRS (instr, fn)
            in_step += waits_is_in_step(&waits, instr);
        if (in_step != c->in_step || kind != c->kind || (waits.stagger && !waits.hold_up))
            fail_msg("%u in step, of kind %d: %s %s", in_step, kind, c->functions, c->body);
        small_ptx_free(fn);
        arena_free(arena);
    }
}

TEST(barriers_pair_by_number_and_not_by_place)
{
    static const BlockCase cases[] = {
        {"", "bar.sync 0; @%all bar.sync 0;", 2, REGULAR},
        {"", "@%half ret; bar.sync 0;", 1, REGULAR},
        {"", TEN_TIMES("bar.sync 0;"), 1, REGULAR},
        {"", "@%half barrier.sync 0; barrier.sync 0; @!%half barrier.sync 0;", 0, STAGGERS},
        {"", "@%half barrier.arrive 0, 64; barrier.sync 0;", 0, STAGGERS},
        {"", "@%half barrier.sync 1, 32; barrier.sync 0;", 1, STAGGERS},
        {"", "shr.u32 %r0, %t, 5; barrier.sync %r0; barrier.sync 0;", 0, STAGGERS},
        {"", "mov.u32 %r0, 1; barrier.sync %r0, 32; barrier.sync 0;", 1, STAGGERS},
        {"", "barrier.cluster.arrive; barrier.cluster.wait; bar.sync 0;", 1, STAGGERS},
        {"", "mbarrier.arrive.shared.b64 %a0, [gate]; bar.sync 0;", 1, STAGGERS},
    };

    check_blocks(cases, COUNT_OF(cases));
}

TEST(what_threads_read_is_common_only_while_nothing_staggers_them)
{
#define IF_NEAR "ld.shared.u32 %r0, [near]; setp.eq.u32 %p1, %r0, 0; @%p1 bar.sync 0; bar.sync 0;"
#define IF_ANY "barrier.red.or.pred %p1, 1, %half; @%p1 bar.sync 0; bar.sync 0;"
    static const BlockCase cases[] = {
        {"", IF_NEAR, 2, REGULAR},
        {"", "@%half barrier.sync 1, 64; " IF_NEAR, 0, STAGGERS},
        {"", IF_ANY, 3, REGULAR},
        {"", "@%half barrier.sync 1; " IF_ANY, 0, STAGGERS},
    };

    check_blocks(cases, COUNT_OF(cases));
}

TEST(lanes_may_wait_for_each_other_from_different_places)
{
    static const BlockCase cases[] = {
        {"", "bar.warp.sync -1; " SHUFFLE("-1") "bar.sync 0;", 1, REGULAR},
        {"", "activemask.b32 %r2; " SHUFFLE("%r2") "bar.sync 0;", 1, REGULAR},
        {"", UNTIL("membar.cta; ld.shared.u32 %r0, [near];") "bar.sync 0;", 1, STAGGERS},
        {"", "@%half bar.warp.sync -1; bar.sync 0;", 1, STAGGERS},
        {"", "@%half " SHUFFLE("-1") "bar.sync 0;", 1, HOLDS_UP},
        {"", "@%half vote.sync.any.pred %p1, %all, -1; bar.sync 0;", 1, HOLDS_UP},
        {"", "shl.b32 %r2, 3, %t; " SHUFFLE("%r2") "bar.sync 0;", 1, HOLDS_UP},
        {"", UNTIL("ld.volatile.shared.u32 %r0, [near];") "bar.sync 0;", 1, STAGGERS},
    };

    check_blocks(cases, COUNT_OF(cases));
}

TEST(callees_wait_too)
{
    static const BlockCase cases[] = {
        {FUNCTION("f", "st.global.u32 [flag], 1;"), "@%half call f; bar.sync 0;", 1, REGULAR},
        {FUNCTION("g", "barrier.sync 0;") FUNCTION("f", "call g;"), "call f; bar.sync 0;", 0, STAGGERS},
        {FUNCTION("f", "barrier.sync 3, 32;"), "call f; bar.sync 0;", 1, STAGGERS},
        {FUNCTION("f", "bar.warp.sync -1;"), "call f; bar.sync 0;", 1, STAGGERS},
        {FUNCTION("f", "exit;"), "call f; bar.sync 0;", 1, STAGGERS},
        {".extern .func f();", "call f; bar.sync 0;", 0, STAGGERS},
        {"", "shape: .callprototype _ (); call %a1, shape; bar.sync 0;", 0, STAGGERS},
    };

    check_blocks(cases, COUNT_OF(cases));
}

TEST(blocks_wait_for_each_other_by_polling_global_memory)
{
#define IF_FLAG "atom.global.or.b32 %r0, [flag], 0; setp.ne.u32 %p1, %r0, 0; @%p1 "
    static const struct {
        const char *functions, *body;
        bool needs_residency, hears_others;
    } cases[] = {
        {"", UNTIL("ld.volatile.global.u32 %r0, [flag];"), true, true},
        {"", UNTIL("ld.acquire.gpu.u32 %r0, [%a1];"), true, true},
        {"", UNTIL("atom.global.cas.b32 %r0, [flag], 0, 1;"), true, true},
        {"", UNTIL("membar.gl; ld.global.u32 %r0, [flag];"), true, true},
        {"", UNTIL("ld.global.cg.u32 %r1, [flag]; st.shared.u32 [near], %r1; bar.sync 0; ld.shared.u32 %r0, [near];"),
         true, true},
        {PEEK, UNTIL(CALL_PEEK), true, true},
        {".func (.reg .u32 seen) peek() { ld.volatile.global.u32 seen, [flag]; ret; }", UNTIL("call (%r0), peek;"),
         true, true},
        {FUNCTION("pause", "membar.gl;"), UNTIL("call pause; ld.global.u32 %r0, [flag];"), true, true},
        {FUNCTION("f", UNTIL("ld.volatile.global.u32 %r0, [flag];")), "call f;", true, true},
        {FUNCTION("f", "ld.volatile.global.u32 %r0, [flag]; setp.eq.u32 %p0, %r0, 0; @%p0 call f;"), "call f;", true,
         true},
        {FUNCTION("f", "mov.u32 %r0, %envreg1; st.global.u32 [flag], %r0;"), "call f;", true, false},
        {"", "ld.acquire.sys.u32 %r0, [%a1]; st.u32 [%a2], %r0;", false, true},
        {FUNCTION("f", "griddepcontrol.wait;"), "call f;", false, true},
        {PEEK, CALL_PEEK "st.u32 [%a2], %r0;", false, false},
        {"", UNTIL("ld.volatile.shared.u32 %r0, [near];"), false, false},
        {"", UNTIL("membar.cta; ld.global.u32 %r0, [flag];"), false, false},
        {"", TEN_TIMES("atom.global.add.u32 %r0, [flag], 1;"), false, false},
        {"", TEN_TIMES("atom.global.add.u32 %r0, [flag], 1; mad.wide.u32 %a3, %r0, 4, %a1; st.u32 [%a3], %t;"), false,
         false},
        {"", TEN_TIMES(IF_FLAG "st.u32 [%a1], %r0;"), false, false},
        {"", TEN_TIMES(IF_FLAG "ret;"), true, true},
        {"", TEN_TIMES(IF_FLAG "sub.u32 %r7, %r7, 1;"), true, true},
        {"", TEN_TIMES(IF_FLAG "bra again;"), true, true},
        {"",
         "outer: " TEN_TIMES(IF_FLAG "st.u32 [%a1], 1;") "ld.u32 %r3, [%a1]; setp.eq.u32 %p2, %r3, 0; @%p2 bra outer;",
         true, true},
        {"", SWAP_AGAIN("setp.ne.u32 %p0, %r0, %r1; mov.u32 %r1, %r0; @%p0 bra again;"), false, false},
        {"", SWAP_AGAIN("setp.ne.u32 %p0, %r0, %r1; @%p0 bra again;"), true, true},
        {"", SWAP_AGAIN("setp.eq.u32 %p0, %r0, %r1; mov.u32 %r1, %r0; @%p0 bra again;"), true, true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena *arena = arena_new();
        IrFunction *fn = small_ptx_new(arena_printf(arena, VARIABLES "%s", cases[i].functions), cases[i].body);
        WaitsOutside found = waits_outside(fn);

        if (found.needs_residency != cases[i].needs_residency || found.hears_others != cases[i].hears_others)
            fail_msg("%d and %d: %s %s", found.needs_residency, found.hears_others, cases[i].functions, cases[i].body);
        small_ptx_free(fn);
        arena_free(arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(barriers_pair_by_number_and_not_by_place),
        cmocka_unit_test(what_threads_read_is_common_only_while_nothing_staggers_them),
        cmocka_unit_test(lanes_may_wait_for_each_other_from_different_places),
        cmocka_unit_test(callees_wait_too),
        cmocka_unit_test(blocks_wait_for_each_other_by_polling_global_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
