/* What counts as a right output, and what the runner learns of a kernel. */
#include "agent/run/check.h"
#include "compiler/toolchain/param_reads.h"
#include "compiler/toolchain/ptxas.h"
#include "tests/unit.h"

#include <math.h>

static bool matches(float got, float want, Tolerance tolerance)
{
    Mismatch mismatch = {0};

    check_elements(&(Arg){.type = DTYPE_F32, .tolerance = tolerance}, 0, 1, &got, &want, &mismatch);
    return mismatch.differing == 0;
}

TEST(floats_follow_the_suite_format)
{
    Tolerance exact = {0}, loose = {.given = true, .rtol = 0.25, .atol = 1};

    assert_true(matches(NAN, -NAN, exact) && matches(NAN, NAN, loose) && matches(INFINITY, INFINITY, loose));
    assert_false(matches(0.0f, -0.0f, exact) || matches(nextafterf(1, 2), 1, exact));
    assert_true(matches(0.0f, -0.0f, loose) && matches(11, 8, loose) && matches(5, 8, loose));
    assert_false(matches(nextafterf(11, 12), 8, loose) || matches(8, 5, loose));
    assert_false(matches(NAN, 1, loose) || matches(1, NAN, loose) || matches(1, INFINITY, loose) ||
                 matches(-INFINITY, INFINITY, loose));
}

TEST(integers_get_no_tolerance_and_show_all_their_digits)
{
    int64_t got[] = {5, INT64_MIN, 8}, want[] = {5, INT64_MIN + 1, 9};
    Arg arg = {.name = "out", .type = DTYPE_I64, .count = 103, .tolerance = {true, 1, 1}};
    Mismatch mismatch = {0};
    Text text = {0};

    check_elements(&arg, 100, 3, got, want, &mismatch);
    check_describe(&arg, &mismatch, &text);
    assert_string_equal(text.data,
                        "out[101]: got -9223372036854775808, wanted -9223372036854775807; 2 of 103 elements differ");
    text_free(&text);
}

static uint64_t reads_of(const char *body)
{
    Arena *arena = arena_new();
    Error err;
    const PtxModule *module = ptx_parse(
        arena, "test.ptx",
        arena_printf(
            arena,
            ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 a, .param .u64 b) {\n"
            ".reg .b64 %%a, %%b, %%c; .reg .b32 %%r;\nld.param.u64 %%a, [a]; ld.param.u64 %%b, [b];\n%s\nret; }",
            body),
        &err);

    assert_non_null(module);
    uint64_t reads = param_reads(ptx_find_function(module, "k"));
    arena_free(arena);
    return reads;
}

TEST(a_parameter_is_read_if_it_may_reach_a_load)
{
    assert_int_equal(reads_of("ld.global.u32 %r, [%b+4]; st.global.u32 [%a], %r;"), 2);
    assert_int_equal(reads_of("top: ld.u32 %r, [%c]; add.u64 %c, %a, 8; bra top;"), 1);
    assert_int_equal(reads_of("red.global.add.u32 [%a], 1;"), 1);
    assert_int_equal(reads_of("atom.global.add.u32 %r, [%b], 1;"), 2);
    assert_int_equal(reads_of("st.global.u64 [%a], %b;"), 2);
}

TEST(a_kernels_figures_are_not_those_of_its_neighbours)
{
    const char *log = "ptxas info    : Function properties for k2\n"
                      "    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
                      "ptxas info    : Used 10 registers, used 1 barriers, 512 bytes smem, 368 bytes cmem[0]\n"
                      "ptxas info    : Function properties for k\n"
                      "    40 bytes stack frame, 36 bytes spill stores, 28 bytes spill loads\n"
                      "ptxas info    : Used 32 registers, 64 bytes cumulative stack size, 368 bytes cmem[0]\n"
                      "ptxas info    : Function properties for called\n"
                      "    24 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads\n";
    const char *ptx = ".func called() { ret; } .entry k2() { ret; } .entry k() { call called, (); }";
    Resources found;
    Error err;

    assert_true(ptxas_read_figures(log, ptx, "k", &found, &err));
    assert_int_equal(found.registers, 32);
    assert_int_equal(found.shared_bytes, 0);
    assert_int_equal(found.spill_stores, 36 + 4);
    assert_int_equal(found.spill_loads, 28 + 4);
    assert_int_equal(found.stack_bytes, 64);
    assert_false(ptxas_read_figures(log, ptx, "called", &found, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_follow_the_suite_format),
        cmocka_unit_test(integers_get_no_tolerance_and_show_all_their_digits),
        cmocka_unit_test(a_parameter_is_read_if_it_may_reach_a_load),
        cmocka_unit_test(a_kernels_figures_are_not_those_of_its_neighbours),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
