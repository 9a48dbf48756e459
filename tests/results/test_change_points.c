#include "results/judge/change_points.h"

#include "common/base/hash.h"
#include "tests/unit.h"

#include <math.h>

enum { NIGHTS = 200, SERIES = 200 };

/* About normal, with a deviation of 0.5%. */
static void fill_with_noise(double *values, uint64_t seed)
{
    for (size_t i = 0; i < NIGHTS; i++) {
        double sum = 0;
        for (size_t term = 0; term < 12; term++)
            sum += (double)(hash_mix((seed * NIGHTS + i) * 12 + term + 1) >> 11) * 0x1p-53;
        values[i] = 100 * (1 + 0.005 * (sum - 6));
    }
}

TEST(an_exact_figure_changes_wherever_it_differs)
{
    Arena *arena = arena_new();
    ChangePoints found = change_points_find(arena, (double[]){NAN, 64, NAN, 64, 65, 64, NAN, 0}, 8, 0);

    assert_int_equal(found.count, 3);
    assert_memory_equal(found.items, ((size_t[]){4, 5, 7}), 3 * sizeof(size_t));
    arena_free(arena);
}

TEST(noise_and_a_lone_outlier_are_no_change)
{
    Arena *arena = arena_new();
    double values[NIGHTS];

    for (uint64_t seed = 0; seed < SERIES; seed++) {
        fill_with_noise(values, seed);
        values[seed % NIGHTS] *= 3;
        assert_int_equal(change_points_find(arena, values, NIGHTS, 0.02).count, 0);
    }
    arena_free(arena);
}

TEST(a_rise_of_three_percent_and_its_fall_are_found_within_two_nights)
{
    Arena *arena = arena_new();
    double values[NIGHTS];
    size_t right = 0;

    for (uint64_t seed = 0; seed < SERIES; seed++) {
        size_t rise = 20 + seed % 90, fall = rise + 10 + seed % 60;
        fill_with_noise(values, seed);
        for (size_t i = rise; i < fall; i++)
            values[i] *= 1.03;
        ChangePoints found = change_points_find(arena, values, NIGHTS, 0.02);
        right +=
            found.count == 2 && labs((long)(found.items[0] - rise)) <= 2 && labs((long)(found.items[1] - fall)) <= 2;
    }
    assert_in_range(right, SERIES * 95 / 100, SERIES);
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exact_figure_changes_wherever_it_differs),
        cmocka_unit_test(noise_and_a_lone_outlier_are_no_change),
        cmocka_unit_test(a_rise_of_three_percent_and_its_fall_are_found_within_two_nights),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
