/* The wanted values are Python's. */
#include "common/base/expr.h"
#include "tests/unit.h"

static const char *names[] = {"n", "TILE", "T"};

static bool evaluate(const char *text, ValueText *shown, Error *err)
{
    const Value values[] = {value_of_integer(100), value_of_integer(16), {.kind = VALUE_TEXT, .text = "double"}};
    Arena *arena = arena_new();
    const Expr *expr = expr_parse(arena, text, (Strings){names, COUNT_OF(names), 0}, err);
    Value result;
    bool ok = expr && expr_evaluate(expr, values, &result, err);

    if (ok)
        *shown = value_format(result);
    arena_free(arena);
    return ok;
}

TEST(means_what_python_means)
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3", "7"},
        {"7 / 2", "3.5"},
        {"-7 // 2", "-4"},
        {"7 // -2", "-4"},
        {"-7 % 3", "2"},
        {"7 % -3", "-2"},
        {"-7.5 % 2", "0.5"},
        {"7.5 // 2", "3"},
        {"1 // 0.1", "9"},
        {"-2 ** 2", "-4"},
        {"2 ** 3 ** 2", "512"},
        {"2 ** -1", "0.5"},
        {"2 ** 64 - 1", "18446744073709551615"},
        {"2 ** 53 + 1 > 2 ** 53", "1"},
        {"10 - 3 - 2", "5"},
        {"1 < 2 < 3", "1"},
        {"3 > 2 > 2", "0"},
        {"1 < 3 > 2 == 2", "1"},
        {"(1 < 2) < 1", "0"},
        {"0 or 5", "5"},
        {"3 and 0", "0"},
        {"0 and 1 // 0", "0"},
        {"1 || 1 // 0", "1"},
        {"not 1 == 2", "1"},
        {"!n && 1", "0"},
        {"1 or 0 and 0", "1"},
        {"cdiv(n, TILE)", "7"},
        {"cdiv(96, TILE)", "6"},
        {"cdiv(-7, 2)", "-3"},
        {"min(n, TILE, 20)", "16"},
        {"max(1, 2.5)", "2.5"},
        {"abs(-3) + abs(2)", "5"},
        {"0x10 + 0b11 + 0o7", "26"},
        {"1_000 * 1e-3", "1"},
        {"0x1e-5", "25"},
        {".5 + 1.", "1.5"},
        {"T == 'double'", "1"},
        {"T != \"float\" and True", "1"},
        {"-.inf", "-inf"},
        {"-0.0", "-0"},
        {"TILE & (TILE - 1) == 0", "1"},
        {"1 | 6 xor 3 & 5", "7"},
        {"1 << 2 + 1", "8"},
        {"-7 >> 1", "-4"},
        {"~5", "-6"},
        {"TILE in [8, 16]", "1"},
        {"TILE not in (8, 16,)", "0"},
        {"not TILE in range(16)", "1"},
        {"T in ('float', 'double')", "1"},
        {"(n, TILE) in [(100, 8), (100, 16)]", "1"},
        {"[1, 2] != [1, 2, 3]", "1"},
        {"1 if n < 5 else 2 if n < 50 else 3", "3"},
        {"([1, 2] + [3])[-1]", "3"},
        {"sum([n * k for n in range(3) for k in range(n + 1) if k if k != 1])", "4"},
        {"max(2**i for i in range(10) if 2**i < n)", "64"},
        {"[[j for j in range(i)] for i in range(4)][3][2]", "2"},
        {"len([]) + any([0, 2]) + all([0, 2])", "1"},
        {"int(-2.7) + round(2.5) + ceil(0.1) + floor(log2(n))", "7"},
    };
    ValueText shown = {""};
    Error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!evaluate(cases[i][0], &shown, &err) || strcmp(shown.text, cases[i][1]) != 0)
            fail_msg("%s gave %s, not %s", cases[i][0], shown.text, cases[i][1]);
}

TEST(refuses_with_the_cause)
{
    static const char *const cases[][2] = {
        {"", "expected a number"},
        {"1 +", "at its end"},
        {"(1", "expected ')'"},
        {"1 2", "an operator"},
        {"2 ^ 3", "written **"},
        {"n = 3", "written =="},
        {"tile", "mean 'TILE'"},
        {"cdv(1, 2)", "mean 'cdiv'"},
        {"cdiv(1)", "two arguments"},
        {"min()", "two or more"},
        {"1 % 0", "divides by zero"},
        {"0 ** -1", "divides by zero"},
        {"2 ** 200", "too large"},
        {"9 ** 9 ** 9 ** 9", "too large"},
        {"1e308 * 10", "too large"},
        {"(-8) ** 0.5", "no real"},
        {"T + 1", "not a number"},
        {"017", "octal"},
        {"12k", "not a number"},
        {"'open", "closing quote"},
        {"[1, 2]", "is a list"},
        {"n in 5", "no list"},
        {"[1][1]", "no item 1"},
        {"1.0 & 1", "integers"},
        {"1 << 127", "too large"},
        {"[1] * 2", "a list stands"},
        {"1 if 2", "'else'"},
        {"min([])", "not empty"},
        {"len(range(10**12))", "the limit"},
        {"len([0 for a in range(9999) for b in range(9999) if 0])", "the limit"},
    };
    ValueText shown;
    Error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(evaluate(cases[i][0], &shown, &err));
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(means_what_python_means),
                                       cmocka_unit_test(refuses_with_the_cause)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
