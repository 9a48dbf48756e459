#include "compiler/analysis/reach.h"
#include "tests/compiler/small_ptx.h"
#include "tests/unit.h"

#define TABLE ".global .u32 table[2] = {1, 0};"
#define WRITER ".func f() { st.global.u32 [table], 1; ret; }"

/* Whether the buffer `one`, which the kernel then reads, may change. */
static bool may_change(const char *before, const char *body)
{
    Arena *arena = arena_new();
    IrFunction *fn = small_ptx_new(
        before, arena_printf(arena, "%s ld.global.u32 %%r7, [%%a1]; st.global.u32 [%%a2+64], %%r7;", body));

    fn->assumed.buffers = fn->source->params;

    MemoryMap memory = memory_find(arena, fn);
    bool changes = reach_find_changing(&memory) & memory_object(&memory, fn->source->params.items[0])->bit;
    small_ptx_free(fn);
    arena_free(arena);
    return changes;
}

TEST(a_buffer_is_distinct_only_from_the_other_buffers)
{
    assert_false(may_change("", "st.global.u32 [%a2], 1;"));
    assert_false(may_change("", "st.shared.u32 [%t], 1; atom.shared.add.u32 %r0, [%t], 1;"));
    assert_true(may_change("", "st.global.u32 [%a1+4], 1;"));
    assert_true(may_change("", "ld.global.u64 %a3, [%a2]; st.global.u32 [%a3], 1;"));
    assert_true(may_change(".const .u64 at;", "ld.const.u64 %a3, [at]; st.u32 [%a3], 1;"));
    assert_true(may_change(TABLE, "st.global.u32 [table], 1;"));
    assert_true(may_change(TABLE WRITER, "call f;"));
}

TEST(a_buffer_may_be_written_by_someone_that_the_kernel_waits_for)
{
    assert_true(may_change("", "again: ld.volatile.global.u32 %r0, [%a2]; setp.eq.u32 %p0, %r0, 0; @%p0 bra again;"));
    assert_true(may_change("", "griddepcontrol.wait;"));
}

/* Whether a store to the buffer `one` conflicts with the last store of `body`. */
static bool conflicts(const char *body)
{
    Arena *arena = arena_new();
    IrFunction *fn = small_ptx_new(TABLE, arena_printf(arena, "st.global.u32 [%%a1], 1; %s", body));
    const IrInstr *first = NULL, *last = NULL;

    fn->assumed.buffers = fn->source->params;
    FOR_ALL_INSTRS (instr, fn) {
        first = !first && instr->op == IR_STORE ? instr : first;
        last = instr->op == IR_STORE ? instr : last;
    }

    MemoryMap memory = memory_find(arena, fn);
    bool found = reach_conflicts(&memory, first, last);
    assert_int_equal(found, reach_conflicts(&memory, last, first));
    small_ptx_free(fn);
    arena_free(arena);
    return found;
}

TEST(accesses_keep_their_order_where_they_may_meet)
{
    assert_false(conflicts("st.global.u32 [%a2], 1;"));
    assert_false(conflicts("st.global.u32 [%a1+4], 1;"));
    assert_true(conflicts("st.global.u8 [%a1+3], 1;"));
    assert_true(conflicts("st.global.u32 [table], 1;"));
    assert_true(conflicts("ld.global.u64 %a3, [%a2]; st.global.u32 [%a3], 1;"));
}

static Written judge(const char *before, const char *body)
{
    Arena *arena = arena_new();
    IrFunction *fn = small_ptx_new(before, arena_printf(arena, "%s ld.u32 %%r7, [table]; st.u32 [%%a2], %%r7;", body));
    MemoryMap memory = memory_find(arena, fn);
    Written written = reach_judge_variable(&memory, ptx_find_variable(fn->unit->module, "table"));

    small_ptx_free(fn);
    arena_free(arena);
    return written;
}

TEST(a_table_is_safe_only_if_no_other_code_has_its_name_or_address)
{
    assert_int_equal(judge(TABLE, ""), WRITTEN_NEVER);
    assert_int_equal(judge(".const .u32 table[2] = {1, 0}; .global .u64 at = table;", ""), WRITTEN_NEVER);
    assert_int_equal(judge(TABLE ".global .u64 at = generic(table);", ""), WRITTEN_UNLESS_CONST);
    assert_int_equal(judge(TABLE ".const .u64 at[2] = {0, table+4};", ""), WRITTEN_UNLESS_CONST);
    assert_int_equal(judge(TABLE WRITER, ""), WRITTEN_UNLESS_CONST);
    assert_int_equal(judge(TABLE ".extern .func g();", ""), WRITTEN_UNLESS_CONST);
    assert_int_equal(judge(TABLE, "red.global.add.u32 [table+4], 1;"), WRITTEN_MAYBE);
    assert_int_equal(judge(TABLE, "mov.u64 %a3, table; st.u64 [%a1], %a3;"), WRITTEN_MAYBE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_distinct_only_from_the_other_buffers),
        cmocka_unit_test(a_buffer_may_be_written_by_someone_that_the_kernel_waits_for),
        cmocka_unit_test(accesses_keep_their_order_where_they_may_meet),
        cmocka_unit_test(a_table_is_safe_only_if_no_other_code_has_its_name_or_address),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
