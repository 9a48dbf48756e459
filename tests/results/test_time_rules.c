/* Replays what bench/nightly_gpu.py recorded on an H100. On its planted nights every kernel has new code, and only the
 * first does more work. */
#include "common/base/statistics.h"
#include "results/judge/time_rule.h"
#include "tests/unit.h"

typedef struct {
    size_t caught, alarms, cleared;
} Tally;

static json_t *result_of(json_t *samples, const char *code)
{
    VEC(double) values = {0};

    JSON_FOR_EACH (sample, samples)
        VEC_PUSH(NULL, values, json_number_value(sample));
    json_t *result =
        json_pack("{sOsfssssssssssssssss}", "samples_us", samples, "time_us",
                  statistics_quantile(values.items, values.count, 0.5), "code_hash", code, "time_from", "gpu", "device",
                  "H100", "driver", "1", "grid", "1", "block", "1", "sizes", "1", "timing", "warm");
    VEC_FREE(values);
    return result;
}

static void replay_night(const json_t *first, const json_t *night, bool planted, Tally *tally)
{
    Rules rules = rules_default();
    size_t duels = 0;

    rules.timed_pairs = json_array_size(first);
    JSON_FOR_EACH (samples, json_object_get(night, "samples")) {
        json_t *old = result_of(json_array_get(first, samples_index), "old");
        json_t *new = result_of(samples, planted ? "new" : "old");
        Result before = result_from_json(old), now = result_from_json(new);
        bool suspect = time_rule_suspects(&rules, &before, &now), is_slower = planted && samples_index == 0;
        SecondLook look = {.rounds = suspect ? json_array_get(json_object_get(night, "duels"), duels++) : NULL};
        Move move = rules_judge(&rules, METRIC_TIME_US, &before, &now, &look).move;
        tally->caught += is_slower && move == MOVE_WORSE;
        tally->alarms += !is_slower && (move == MOVE_WORSE || move == MOVE_BETTER || move == MOVE_GAP);
        tally->cleared += suspect && move == MOVE_SLIGHT;
        json_decref(old);
        json_decref(new);
    }
    assert_int_equal(duels, json_array_size(json_object_get(night, "duels")));
}

static Tally replay(const char *kind)
{
    json_t *recording = json_load_file("tests/results/h100_nights.json", 0, NULL);
    Tally tally = {0};

    assert_int_equal(json_array_size(json_object_get(recording, kind)), 20);
    JSON_FOR_EACH (night, json_object_get(recording, kind))
        replay_night(json_object_get(json_object_get(recording, "first"), "samples"), night,
                     text_equal(kind, "planted"), &tally);
    json_decref(recording);
    return tally;
}

TEST(unchanged_nights_raise_no_alarm)
{
    assert_int_equal(replay("unchanged").alarms, 0);
}

TEST(three_percent_is_caught_and_the_noise_beside_it_is_cleared)
{
    Tally tally = replay("planted");

    assert_int_equal(tally.caught, 20);
    assert_int_equal(tally.alarms, 0);
    assert_true(tally.cleared > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(unchanged_nights_raise_no_alarm),
                                       cmocka_unit_test(three_percent_is_caught_and_the_noise_beside_it_is_cleared)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
