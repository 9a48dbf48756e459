#include "common/data/result.h"

#include "tests/unit.h"

#include <math.h>

TEST(a_missing_or_mistyped_figure_is_unknown_and_not_zero)
{
    json_t *json = json_pack("{sssissss}", "case", "k", "registers", 0, "stack_bytes", "8", "status", "fine");
    Result result = result_from_json(json);

    assert_string_equal(result.case_name, "k");
    assert_true(result.registers == 0);
    assert_true(isnan(result.stack_bytes) && isnan(result.time_us));
    assert_int_equal(result.status, STATUS_NOT_RUN);
    assert_int_equal(result.position, -1);
    assert_true(json_is_null(result_get(&result, RESULT_STACK_BYTES)));
    json_decref(json);
}

TEST(every_field_comes_back_as_it_went_in)
{
    static const char *const examples[] = {
        [RESULT_TYPE_TEXT] = "\"a\"",  [RESULT_TYPE_STATUS] = "\"wrong\"", [RESULT_TYPE_FLAG] = "true",
        [RESULT_TYPE_COUNT] = "7",     [RESULT_TYPE_AMOUNT] = "0.5",       [RESULT_TYPE_OBJECT] = "{\"n\": 1}",
        [RESULT_TYPE_LIST] = "[1, 2]", [RESULT_TYPE_AMOUNTS] = "[1.5]"};
    Result unknown = result_unknown();

    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++) {
        json_t *value = json_loads(examples[result_fields[field].type], JSON_DECODE_ANY, NULL);
        json_t *json = json_pack("{so}", result_fields[field].key, value);
        Result result = result_from_json(json);
        json_t *back = result_get(&result, field);
        assert_true(json_equal(back, value));
        for (ResultField other = 0; other < RESULT_FIELD_COUNT; other++)
            assert_int_equal(result_field_equal(&result, &unknown, other), other != field);
        json_decref(back);
        json_decref(json);
    }
}

TEST(stored_text_is_read_as_the_json_that_it_spells)
{
    Result a = result_unknown(), b = result_unknown();

    result_set_text(&a, RESULT_SIZES, "{\"n\": 1, \"m\": 2}");
    result_set_text(&b, RESULT_SIZES, "{\"m\": 2, \"n\": 1}");
    assert_true(result_field_equal(&a, &b, RESULT_SIZES));
    result_set_text(&a, RESULT_SAMPLES_US, "[1.5, 2.0]");
    result_set_text(&b, RESULT_SAMPLES_US, "[]");
    assert_true(result_has_samples(&a) && !result_has_samples(&b));
    ResultAmounts samples = result_samples(&a);
    assert_true(samples.count == 2 && samples.items[0] == 1.5);
    VEC_FREE(samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_missing_or_mistyped_figure_is_unknown_and_not_zero),
                                       cmocka_unit_test(every_field_comes_back_as_it_went_in),
                                       cmocka_unit_test(stored_text_is_read_as_the_json_that_it_spells)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
