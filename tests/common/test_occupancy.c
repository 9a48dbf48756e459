#include "common/data/occupancy.h"

#include "tests/unit.h"

static unsigned blocks_with_barriers(unsigned sm, unsigned threads, unsigned barriers)
{
    ArchLimits limits = arch_with_barriers(arch_limits(sm), barriers);

    return occupancy_blocks(&limits, threads, 16, 0);
}

TEST(barriers_limit_blocks_from_sm_90_on)
{
    assert_int_equal(blocks_with_barriers(120, 128, 1), 12);
    assert_int_equal(blocks_with_barriers(120, 128, 4), 6);
    assert_int_equal(blocks_with_barriers(90, 32, 0), 32);
    assert_int_equal(blocks_with_barriers(90, 32, 4), 16);
    assert_int_equal(blocks_with_barriers(89, 32, 16), 24);
}

TEST(old_and_new_architectures_have_limits)
{
    assert_int_equal(occupancy_blocks(arch_limits(110), 128, 16, 0), 12);
    assert_int_equal(occupancy_blocks(arch_limits(107), 128, 16, 0), 8);
    assert_int_equal(occupancy_blocks(arch_limits(88), 32, 16, 0), 16);
    /* The P100 has two schedulers, so less of its register file is left over. */
    assert_int_equal(occupancy_blocks(arch_limits(60), 32, 112, 0), 18);
    assert_int_equal(occupancy_blocks(arch_limits(61), 32, 112, 0), 16);
}

TEST(a_cubin_runs_on_later_minor_versions)
{
    assert_true(arch_runs_on("sm_80", "sm_89"));
    assert_true(arch_runs_on("sm_90a", "sm_90"));
    assert_true(arch_runs_on("sm_100f", "sm_103"));
    assert_false(arch_runs_on("sm_100a", "sm_103"));
    assert_false(arch_runs_on("sm_89", "sm_86"));
    assert_false(arch_runs_on("sm_89", "sm_90"));
    assert_false(arch_runs_on("sm_80", "sm_87"));
    assert_false(arch_runs_on("sm_87", "sm_89"));
    assert_false(arch_runs_on("", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(barriers_limit_blocks_from_sm_90_on),
                                       cmocka_unit_test(old_and_new_architectures_have_limits),
                                       cmocka_unit_test(a_cubin_runs_on_later_minor_versions)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
