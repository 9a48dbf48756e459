/* The parts of the checkers that no single kernel shows: sets of facts, and the undoing of a launch. */
#include "agent/sim/check/knowledge.h"
#include "common/base/memory.h"
#include "tests/sim/trial.h"
#include "tests/unit.h"

enum { KEYS = 40, SETS = 8 };

static uint64_t key_at(unsigned index)
{
    return (uint64_t)(index % 5) << 40 | (uint64_t)(index / 5) * 0x155;
}

static unsigned draw(uint32_t *seed, unsigned limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % limit;
}

TEST(sets_of_facts_agree_with_plain_arrays)
{
    Knowledge *sets[SETS] = {0};
    Time times[SETS][KEYS] = {{0}};
    uint32_t seed = 1;

    for (unsigned step = 0; step < 5000; step++) {
        unsigned to = draw(&seed, SETS), a = draw(&seed, SETS), b = draw(&seed, SETS), key = draw(&seed, KEYS);
        if (step % 2) {
            Time time = (Time)draw(&seed, 1000) + 1;
            knowledge_replace(&sets[b], knowledge_fact(key_at(key), time));
            for (unsigned k = 0; k < KEYS; k++)
                times[b][k] = k == key ? time : 0;
        }
        knowledge_replace(&sets[to], knowledge_union(sets[a], sets[b]));
        for (unsigned k = 0; k < KEYS; k++)
            times[to][k] = MAX(times[a][k], times[b][k]);
        for (unsigned set = 0; set < SETS; set++)
            for (unsigned k = 0; k < KEYS; k++)
                assert_int_equal(knowledge_time(sets[set], key_at(k)), times[set][k]);
    }
    for (unsigned set = 0; set < SETS; set++)
        knowledge_drop(sets[set]);
}

/* Every thread counts itself and reads `late`, which only the last block writes, and so makes the launch start again.
 */
TEST(a_launch_that_starts_again_leaves_no_trace_of_its_first_attempt)
{
    for (unsigned threads = 1; threads <= 4; threads += 3) {
        Trial trial = {.module = ".global .b32 late[2];",
                       .body = "red.global.add.u32 [%base], 1; st.global.u32 [%own+4], %t; ld.global.u32 %r2, [late];"
                               "setp.eq.u32 %p0, %t, 2047; @%p0 st.global.u32 [late+4], 1;",
                       .launch.grid = {64, 1, 1},
                       .options = {.all_checks = true, .threads = threads}};
        assert_int_equal(trial_run(&trial), STATUS_PASS);
        assert_int_equal(trial.out[0], 2048);
        assert_int_equal(trial.out[2048], 2047);
        assert_int_equal(trial.report.thread_instructions, 2048 * (6 + 5 + 1));

        trial.body = "ld.global.u32 %r2, [late]; st.global.u32 [%own], %r2; setp.eq.u32 %p0, %t, 2047;"
                     "bar.sync 0; @%p0 st.global.u32 [late], 1;";
        assert_int_equal(trial_run(&trial), STATUS_FAULT);
        assert_contains(trial.report.message, "thread (31,0,0) of block (63,0,0): it writes byte 0 of late");
    }
}

TEST(a_volatile_load_whose_register_is_overwritten_is_no_poll)
{
    Trial trial = {.body = ".shared .b32 x; setp.eq.u32 %p0, %t, 0; @%p0 st.volatile.shared.u32 [x], 1;"
                           "ld.volatile.shared.u32 %r2, [x]; bar.sync 0; ld.volatile.shared.u32 %r2, [x];"
                           "setp.eq.u32 %p1, %r2, 0; @%p1 bra END; st.global.u32 [%own], 1; END:",
                   .options.all_checks = true};

    assert_int_equal(trial_run(&trial), STATUS_FAULT);
    assert_int_equal(trial.report.fault, FAULT_RACE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_of_facts_agree_with_plain_arrays),
        cmocka_unit_test(a_launch_that_starts_again_leaves_no_trace_of_its_first_attempt),
        cmocka_unit_test(a_volatile_load_whose_register_is_overwritten_is_no_poll),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
