/* Element types and fills. */
#include "common/base/hash.h"
#include "common/base/memory.h"
#include "common/data/fill.h"
#include "tests/unit.h"

#include <math.h>

enum { COUNT = 20000 };

static Fill make(FillKind kind, double a, double b, DType type, const char *name)
{
    Fill fill;
    Error err;

    assert_true(fill_make(kind, (Value[]){value_of_real(a), value_of_real(b)}, type, name, &fill, &err));
    return fill;
}

TEST(short_floats_survive_a_round_trip_and_round_to_even)
{
    for (DType type = DTYPE_F16; type <= DTYPE_BF16; type++) {
        for (uint64_t bits = 0; bits < 0x10000; bits++) {
            double real = dtype_to_value(type, bits).real, next = dtype_to_value(type, (bits + 1) & 0xffff).real;
            if (!isnan(real))
                assert_int_equal(dtype_from_real(type, real), bits);
            if (isfinite(real) && isfinite(next))
                assert_int_equal(dtype_from_real(type, (real + next) / 2), (bits + 1) & ~1u);
        }
    }
    assert_int_equal(dtype_from_real(DTYPE_F16, 1), 0x3c00);
    assert_int_equal(dtype_from_real(DTYPE_F16, 0x1p-24), 1);
    assert_int_equal(dtype_from_real(DTYPE_F16, 65520), 0x7c00);
    assert_int_equal(dtype_from_real(DTYPE_BF16, -2), 0xc000);
}

TEST(a_value_must_fit_its_type)
{
    uint64_t bits;
    Error err;

    assert_true(dtype_from_value(DTYPE_I8, value_of_integer(-128), &bits, &err) && bits == 0x80);
    assert_true(dtype_from_value(DTYPE_U64, value_of_integer(UINT64_MAX), &bits, &err) && bits == UINT64_MAX);
    assert_true(dtype_from_value(DTYPE_I32, value_of_real(1e6), &bits, &err) && bits == 1000000);
    assert_false(dtype_from_value(DTYPE_I8, value_of_integer(128), &bits, &err));
    assert_false(dtype_from_value(DTYPE_U32, value_of_integer(-1), &bits, &err));
    assert_false(dtype_from_value(DTYPE_I32, value_of_real(0.5), &bits, &err));
    assert_false(dtype_from_value(DTYPE_F16, value_of_real(1e5), &bits, &err));
}

TEST(distributions_have_their_moments_and_ranges)
{
    const struct {
        Fill fill;
        double mean, deviation, low, high;
    } cases[] = {
        {make(FILL_UNIFORM, -1, 3, DTYPE_F64, "a"), 1, 4 / sqrt(12), -1, 3},
        {make(FILL_NORMAL, 5, 2, DTYPE_F64, "a"), 5, 2, -7, 17},
        {make(FILL_RANDINT, -2, 2, DTYPE_F64, "a"), -0.5, sqrt(1.25), -2, 1},
    };
    static double values[COUNT];

    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        double sum = 0, squares = 0;
        fill_range(&cases[c].fill, DTYPE_F64, 0, COUNT, values);
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(values[i] >= cases[c].low && values[i] <= cases[c].high);
            sum += values[i];
            squares += pow(values[i] - cases[c].mean, 2);
        }
        assert_true(fabs(sum / COUNT - cases[c].mean) < 0.04 &&
                    fabs(sqrt(squares / COUNT) - cases[c].deviation) < 0.04);
    }
}

TEST(any_part_equals_that_of_the_whole_and_names_seed)
{
    char whole[64 * 8], part[8 * 8], other[8 * 8];

    for (FillKind kind = 0; kind < FILL_KIND_COUNT; kind++) {
        for (DType type = 0; type < DTYPE_COUNT; type++) {
            Fill fill = make(kind, 1, 90, type, "a"), another = make(kind, 1, 90, type, "b");
            fill_range(&fill, type, 0, 64, whole);
            fill_range(&fill, type, 37, 8, part);
            fill_range(&another, type, 37, 8, other);
            assert_memory_equal(part, whole + 37 * dtype_size(type), 8 * dtype_size(type));
            assert_int_equal(memcmp(part, other, 8 * dtype_size(type)) != 0, kind >= FILL_UNIFORM);
        }
    }
}

/* Users record `expect` files against these bytes, so they may never change. */
TEST(the_bytes_are_fixed)
{
    static char bytes[FILL_KIND_COUNT][DTYPE_E4M3][100 * 8], narrow[FILL_KIND_COUNT][DTYPE_COUNT - DTYPE_E4M3][100];

    for (FillKind kind = 0; kind < FILL_KIND_COUNT; kind++)
        for (DType type = 0; type < DTYPE_COUNT; type++)
            fill_range((Fill[]){make(kind, 1, 90, type, "in")}, type, 0, 100,
                       type < DTYPE_E4M3 ? bytes[kind][type] : narrow[kind][type - DTYPE_E4M3]);
    assert_string_equal(hash_bytes(bytes, sizeof bytes).hex,
                        "0436c23708eb63f98dbbf5546d4bd928024a80c34f46f47853d3f4cd759a5693");
    assert_string_equal(hash_bytes(narrow, sizeof narrow).hex,
                        "5e4fee45179379ed773bcce57e8a1f38d28bc67aa908c9b434c15d831531a8f5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_floats_survive_a_round_trip_and_round_to_even),
        cmocka_unit_test(a_value_must_fit_its_type),
        cmocka_unit_test(distributions_have_their_moments_and_ranges),
        cmocka_unit_test(any_part_equals_that_of_the_whole_and_names_seed),
        cmocka_unit_test(the_bytes_are_fixed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
