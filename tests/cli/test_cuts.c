#include "workflows/reduce/cuts.h"

#include "tests/unit.h"

static const char ptx[] = ".version 7.0 // old\n"
                          ".file 1 \"a//b.cu\"\n"
                          ".func other()\n{\nmov.f32 %f2, 0f00000000;\nret;\n}\n"
                          ".entry k()\n{\n"
                          ".loc 1 2 3\n"
                          "mov.u64 %rd1, 0;\n"
                          "ld.f32 %f1, [%rd1];\n"
                          "ld.f32 %f10, [%rd1+4];\n"
                          "add.f32 %f2, %f1, %f10;\n"
                          "st.f32 [%rd1], %f2;\n"
                          "}\n";

/* The text without one span. */
static const char *cut(Arena *arena, CutKind kind, size_t index)
{
    Strings lines = cuts_split(arena, ptx);

    return strings_join(arena, cuts_apply(arena, lines, cuts_list(arena, lines, kind).items + index, 1), "\n");
}

TEST(a_dropped_result_is_replaced_by_an_input_and_what_only_it_needed_goes)
{
    Arena *arena = arena_new();

    assert_contains(cut(arena, CUT_INSTRUCTIONS, 5), "ld.f32 %f1, [%rd1];\nst.f32 [%rd1], %f1;\n}");
    assert_contains(cut(arena, CUT_INSTRUCTIONS, 5), "mov.f32 %f2, 0f00000000;");
    assert_contains(cut(arena, CUT_INSTRUCTIONS, 4), "add.f32 %f2, %f1, %f1;");
    assert_contains(cut(arena, CUT_INSTRUCTIONS, 6), ".loc 1 2 3\n}");
    arena_free(arena);
}

TEST(the_only_value_of_its_kind_stays)
{
    Arena *arena = arena_new();

    assert_contains(cut(arena, CUT_INSTRUCTIONS, 2), "mov.u64 %rd1, 0;");
    arena_free(arena);
}

TEST(a_function_goes_whole_and_the_header_stays)
{
    Arena *arena = arena_new();

    assert_contains(cut(arena, CUT_DEFINITIONS, 0), ".version 7.0\n.file 1 \"a//b.cu\"\n.entry k()");
    assert_int_equal(cuts_list(arena, cuts_split(arena, ptx), CUT_DEBUG).count, 2);
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dropped_result_is_replaced_by_an_input_and_what_only_it_needed_goes),
        cmocka_unit_test(the_only_value_of_its_kind_stays),
        cmocka_unit_test(a_function_goes_whole_and_the_header_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
