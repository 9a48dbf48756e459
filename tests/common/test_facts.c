#include "common/data/facts.h"
#include "tests/unit.h"

static const char header[] = "// kfarm: k2 relies on: block = 32, 4, 1\n"
                             "// kfarm: k2 relies on: grid = 2147483647, 1, 1\n"
                             "// kfarm: k2 relies on: argument 3 = -9223372036854775808\n"
                             "// kfarm: k2 relies on: arguments 0, 12 are distinct buffers, aligned to 256 bytes\n"
                             "// kfarm: k2 relies on: at most 0 bytes of dynamic shared memory\n"
                             "// kfarm: other relies on: at most 512 threads in a block\n"
                             "// kfarm: other relies on: '_ZN2ns5tableE' keeps its initialiser\n"
                             "// kfarm: other relies on: the launch <<<(1, 2, 3), (4, 5, 6), 7>>> in place of <<<(8, "
                             "9, 10), (11, 12, 13), 0>>>\n"
                             "// kfarm: other relies on: 'table2' has 8 bytes at 16 = 18446744073709551615\n"
                             "// kfarm: other relies on: arguments 1, 2 are distinct buffers\n"
                             "// kfarm: other relies on: arguments 0 are aligned to 256 bytes\n";

TEST(every_kind_of_fact_is_read_as_it_was_written)
{
    Arena *arena = arena_new();
    Facts facts = facts_read(arena, arena_printf(arena, "%s.version 8.0\n", header));
    Text text = {0};

    assert_int_equal(facts.count, RELIES_ON_COUNT);
    for (FactKind kind = 0; kind < RELIES_ON_COUNT; kind++)
        assert_int_equal(facts.items[kind].kind, kind);
    assert_int_equal(facts_find(&facts, "k2", RELIES_ON_BLOCK)->extent.y, 4);
    assert_true(facts_find(&facts, "k2", RELIES_ON_ARGUMENT)->value == INT64_MIN);
    assert_int_equal(facts_find(&facts, "k2", RELIES_ON_BUFFERS)->buffers.items[1], 12);
    assert_string_equal(facts_find(&facts, "other", RELIES_ON_TABLE)->table, "_ZN2ns5tableE");
    assert_int_equal(facts_find(&facts, "other", RELIES_ON_MEMBER)->member.offset, 16);
    assert_null(facts_find(&facts, "other", RELIES_ON_BLOCK));

    facts_add(arena, &facts, facts.items[0]);
    facts_print(&facts, &text);
    assert_string_equal(text_finish(&text, arena), header);
    arena_free(arena);
}

TEST(other_comments_are_no_facts)
{
    static const char *const texts[] = {"// kfarm: ", "// kfarm: k relies on: ", "// kfarm: k relies on: block = 1, -",
                                        "// kfarm: k relies on: '",
                                        ".version 8.0\n// kfarm: k relies on: grid = 1, 1, 1"};
    Arena *arena = arena_new();

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(facts_read(arena, texts[i]).count, 0);
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_fact_is_read_as_it_was_written),
        cmocka_unit_test(other_comments_are_no_facts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
