#include "common/base/date.h"

#include "common/base/memory.h"
#include "tests/unit.h"

TEST(every_spelling_gives_the_same_moment)
{
    static const char *const days[] = {"2026-01-31",
                                       " 2026/1/31 ",
                                       "20260131",
                                       "31.01.2026",
                                       "31/01/2026",
                                       "1/31/2026",
                                       "31 january 2026",
                                       "31-Jan-2026",
                                       "@1769817600",
                                       "Jan 31st, 2026",
                                       "Saturday, January 31, 2026"};
    static const char *const moments[] = {"2026-01-31T14:05:00Z",
                                          "2026-01-31 14:05",
                                          "2026-01-31T15:05:00.123+01:00",
                                          "2026-01-31 09:05:00 -0500",
                                          "1/31/2026 2:05 PM",
                                          "20260131T140500Z",
                                          "Sat, 31 Jan 2026 14:05:00 GMT",
                                          "Sat Jan 31 14:05:00 UTC 2026",
                                          "Sat Jan 31 15:05:00 2026 +0100",
                                          "2026-02-01 00:05 UTC+10"};
    Timestamp date;
    Error err;

    for (size_t i = 0; i < COUNT_OF(days) + COUNT_OF(moments); i++) {
        if (!date_parse(i < COUNT_OF(days) ? days[i] : moments[i - COUNT_OF(days)], &date, &err))
            fail_msg("%s", err.text);
        assert_string_equal(date.text, i < COUNT_OF(days) ? "2026-01-31T00:00:00Z" : "2026-01-31T14:05:00Z");
    }
    assert_true(date_parse("02/02/2026", &date, &err));
}

TEST(impossible_and_ambiguous_dates_are_refused)
{
    static const char *const wrong[] = {"",         "soon", "2026-02-31",       "2026-13-01",
                                        "31/01/26", "2026", "2026-01-31 25:00", "2026-01-31 14:00 EST"};
    Timestamp date;
    Error err;

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        if (date_parse(wrong[i], &date, &err))
            fail_msg("'%s' was read as %s", wrong[i], date.text);
    assert_false(date_parse("01/02/2026", &date, &err));
    assert_contains(err.text, "ambiguous");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_spelling_gives_the_same_moment),
                                       cmocka_unit_test(impossible_and_ambiguous_dates_are_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
