/* Random kernels give the same bits with and without the backend. bench/backend_random runs many more. */
#include "tests/compiler/random/random_kernel.h"
#include "tests/unit.h"

enum { KERNELS = 200 };

TEST(the_passes_fire_and_change_no_result)
{
    Tally tally = {0};

    for (unsigned seed = 0; seed < KERNELS; seed++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel(arena, seed);
        BackendOutput output;
        const char *problem = random_kernel_compare(arena, &kernel, &tally, &output);

        if (problem)
            fail_msg("seed %u: %s; `build/bench/backend_random --show %u` prints the kernel", seed, problem, seed);
        arena_free(arena);
    }
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        if (tally.fired[pass] < KERNELS / 10)
            fail_msg("%s fired on only %u kernels", pass_names[pass], tally.fired[pass]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_passes_fire_and_change_no_result)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
