/* Launches as a whole: what is refused, control flow, printf, and what must not depend on the host's threads. */
#include "common/base/memory.h"
#include "tests/sim/trial.h"
#include "tests/unit.h"

#define PRINTF_DECLARATION ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);"
#define PRINTF_CALL                                                                                        \
    "{ .param .b64 a; .param .b64 b; .param .b32 n; cvta.global.u64 %rd8, format; st.param.b64 [a], %rd8;" \
    "cvta.local.u64 %rd9, values; st.param.b64 [b], %rd9; call (n), vprintf, (a, b); ld.param.b32 %r9, [n]; }"

TEST(a_launch_that_no_gpu_would_take_is_refused)
{
    static const struct {
        SimLaunch launch;
        const char *message;
    } cases[] = {
        {{.block = {1025, 1, 1}}, "a block cannot be"},  {{.block = {1, 1, 65}}, "a block cannot be"},
        {{.grid = {1, 65536, 1}}, "a grid cannot be"},   {{.dynamic_shared_bytes = 228 * 1024}, "shared memory"},
        {{.entry = "absent"}, "no kernel named absent"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial trial = {.body = "", .launch = cases[i].launch};
        assert_int_equal(trial_run(&trial), STATUS_LAUNCH_ERROR);
        assert_contains(trial.report.message, cases[i].message);
    }
}

TEST(what_is_not_simulated_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"tex.a1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%rd0, {%r0, %r1}];", "`tex.a1d.v4.f32.s32`"},
        {"add.rs.f32 %f0, %f1, %f2;", "`add.rs.f32`"},
        {"add.sat.u32 %r0, %r1, %r2;", "`add.sat.u32`"},
        {"vadd.u32.u32.u32 %r0, %r1.b0, %r2;", "`vadd.u32.u32.u32`"},
        {"mov.u32 %r0, %pm0;", "`mov.u32`"},
        {"call free, (%rd0);", "a call of free"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial trial = {.module = ".extern .func free(.param .b64 p);", .body = cases[i][0]};
        assert_int_equal(trial_run(&trial), STATUS_UNSUPPORTED);
        assert_contains(trial.report.message, cases[i][1]);
        assert_int_equal(trial.report.line, 5);
    }
    assert_int_equal(trial_run(&(Trial){.body = "setp.eq.u32 %p0, %t, 99; @%p0 add.rs.f32 %f0, %f1, %f2;"}),
                     STATUS_PASS);
}

TEST(instructions_are_counted_for_active_threads)
{
    Trial trial = {.body = "setp.lt.u32 %p0, %t, 10; @%p0 bra END; add.u32 %r0, %r0, 1; END:",
                   .launch.block = {40, 1, 1}};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    assert_int_equal(trial.report.thread_instructions, 40 * (6 + 2 + 1) + 30);
}

TEST(functions_take_registers_and_recurse)
{
    Trial trial = {.module =
                       ".func (.reg .b32 r) sum(.reg .b32 n) { .reg .b32 m; .reg .pred p; mov.b32 r, 0;"
                       "setp.eq.u32 p, n, 0; @p ret; sub.u32 m, n, 1; call (m), sum, (m); add.u32 r, m, n; ret; }",
                   .body = "call (%r2), sum, (%t); st.global.u32 [%own], %r2;",
                   .options.all_checks = true};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    for (unsigned t = 0; t < 32; t++)
        assert_int_equal(trial.out[t], t * (t + 1) / 2);
}

TEST(an_indirect_branch_stays_within_its_table)
{
    Trial trial = {.body =
                       "table: .branchtargets A, B, C; div.u32 %r2, %t, 11; brx.idx %r2, table;"
                       "A: st.global.u32 [%own], 5; ret; B: st.global.u32 [%own], 6; ret; C: st.global.u32 [%own], 7;"};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    for (unsigned t = 0; t < 32; t++)
        assert_int_equal(trial.out[t], 5 + t / 11);
    trial.launch.block.x = 34;
    assert_int_equal(trial_run(&trial), STATUS_FAULT);
    assert_int_equal(trial.report.fault, FAULT_OUT_OF_BOUNDS);
}

TEST(lanes_reconverge_when_a_cold_block_comes_last)
{
    Trial trial = {
        .body = "setp.lt.u32 %p0, %t, 5; @%p0 bra COLD; JOIN: activemask.b32 %r2; st.global.u32 [%own], %r2; ret;"
                "COLD: add.u32 %r3, %t, 1; bra JOIN;"};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    assert_int_equal(trial.out[0] & trial.out[31], UINT32_MAX);
}

TEST(printf_formats_its_values_and_ignores_a_dangerous_conversion)
{
    Trial trial = {/* "%-3d|%5.2f|%llx|%s|%c%%%n" and "ok" */
                   .module = PRINTF_DECLARATION
                   ".global .b8 word[3] = {111, 107, 0}; .global .b8 format[26] = {37, 45, 51, 100, "
                   "124, 37, 53, 46, 50, 102, 124, 37, 108, 108, 120, 124, 37, 115, 124, 37, 99, 37, 37, 37, 110, 0};",
                   .body = ".local .align 8 .b8 values[40]; st.local.u32 [values], -4; st.local.f64 [values+8], 2.5;"
                           "st.local.u64 [values+16], 0xabc00000001; cvta.global.u64 %rd0, word;"
                           "st.local.u64 [values+24], %rd0; st.local.u32 [values+32], 33;" PRINTF_CALL
                           "st.global.u32 [%own], %r9;",
                   .launch.block = {1, 1, 1},
                   .options.all_checks = true};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    assert_string_equal(trial.printed, "-4 | 2.50|abc00000001|ok|!%%n");
    assert_int_equal(trial.out[0], 5);
}

/* Each block prints its number and the clock, reads memory that it never wrote, and from block 40 on faults. */
TEST(nothing_depends_on_the_number_of_host_threads)
{
    static Trial trials[2];

    for (unsigned i = 0; i < COUNT_OF(trials); i++) {
        trials[i] = (Trial){.module = PRINTF_DECLARATION ".global .b8 format[4] = {37, 100, 32, 0};",
                            .body = ".local .align 8 .b8 values[8]; .shared .b32 stale; ld.shared.u32 %r2, [stale];"
                                    "ld.local.u32 %r3, [values+4]; add.u32 %r2, %r2, %r3; add.u32 %r2, %r2, %r5;"
                                    "mov.u32 %r5, %clock; add.u32 %r2, %r2, %r5; st.global.u32 [%own], %r2;"
                                    "st.shared.u32 [stale], %t; st.local.v2.u32 [values], {%t, %t};" PRINTF_CALL
                                    "setp.ge.u32 %p0, %t, 40; @%p0 trap;",
                            .launch = {.grid = {64, 1, 1}, .block = {1, 1, 1}},
                            .options.threads = 1 + 4 * i};
        assert_int_equal(trial_run(&trials[i]), STATUS_FAULT);
    }
    assert_contains(trials[1].report.message, "block (40,0,0)");
    assert_contains(trials[1].printed, "0 1 2 3 4 5 6 7 8 9 10 ");
    assert_string_equal(trials[0].printed, trials[1].printed);
    assert_memory_equal(trials[0].out, trials[1].out, 40 * sizeof(uint32_t));
    assert_int_equal(trials[1].out[0], trials[1].out[39]);
}

TEST(all_blocks_can_wait_for_each_other)
{
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        Trial trial = {.body = "mov.u32 %r2, %envreg2; mov.u32 %r3, %envreg1; mov.b64 %rd0, {%r2, %r3};"
                               "red.add.u32 [%rd0+4], 1; WAIT: ld.acquire.gpu.u32 %r4, [%rd0+4];"
                               "setp.lt.u32 %p0, %r4, 100 * 32; @%p0 bra WAIT; st.global.u32 [%own], %r4;",
                       .launch = {.grid = {100, 1, 1}, .cooperative = true, .timeout_seconds = 60},
                       .options.threads = threads};
        assert_int_equal(trial_run(&trial), STATUS_PASS);
        assert_int_equal(trial.out[0], 100 * 32);
    }
}

TEST(an_endless_loop_or_wait_is_a_timeout)
{
    static const char *const bodies[] = {
        "LOOP: bra LOOP;",
        "LOOP: bar.sync 0; bra LOOP;",
        "LOOP: ld.volatile.global.u32 %r2, [%own]; setp.eq.u32 %p0, %r2, 0; @%p0 bra LOOP;",
    };

    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        Trial trial = {.body = bodies[i], .launch = {.grid = {4, 1, 1}, .timeout_seconds = 0.05}, .options.threads = 2};
        assert_int_equal(trial_run(&trial), STATUS_TIMEOUT);
    }
}

TEST(dynamic_shared_memory_goes_past_48_kb)
{
    Trial trial = {.module = ".extern .shared .align 16 .b8 pool[];",
                   .body =
                       "st.shared.u32 [pool+199996], 7; ld.shared.u32 %r2, [pool+199996]; st.global.u32 [%own], %r2;",
                   .launch.dynamic_shared_bytes = 200000,
                   .options.all_checks = true};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    assert_int_equal(trial.out[31], 7);
    trial.launch.dynamic_shared_bytes -= 4;
    assert_int_equal(trial_run(&trial), STATUS_FAULT);
}

TEST(bytes_that_a_widened_load_does_not_use_are_not_checked)
{
    Trial trial = {.body = ".shared .align 16 .b8 three[12]; .pragma \"used_bytes_mask 4095\";"
                           "ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [three];"};

    assert_int_equal(trial_run(&trial), STATUS_PASS);
    trial.body = ".shared .align 16 .b8 three[12]; ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [three];";
    assert_int_equal(trial_run(&trial), STATUS_FAULT);
}

/* The quick test of a whole warp's addresses works on 32 bits, and must not be fooled by what lies above them. */
TEST(one_lane_far_from_the_others_is_out_of_bounds)
{
    static const char *const bodies[] = {
        "setp.eq.u32 %p0, %t, 9; @%p0 add.u64 %own, %own, 0x100000000; st.global.u32 [%own], 1;",
        "setp.eq.u32 %p0, %t, 9; @%p0 add.u64 %own, %own, 0x80000000; st.global.u32 [%own], 1;",
        "sub.u64 %own, %own, 4096; setp.eq.u32 %p0, %t, 9; @%p0 sub.u64 %own, %own, 0xfffff000;"
        "st.global.u32 [%own+4096], 1;",
    };

    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        Trial trial = {.body = bodies[i]};
        assert_int_equal(trial_run(&trial), STATUS_FAULT);
        assert_contains(trial.report.message, "out-of-bounds at line 5, thread (9,0,0)");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_that_no_gpu_would_take_is_refused),
        cmocka_unit_test(what_is_not_simulated_is_named_with_its_line),
        cmocka_unit_test(instructions_are_counted_for_active_threads),
        cmocka_unit_test(functions_take_registers_and_recurse),
        cmocka_unit_test(an_indirect_branch_stays_within_its_table),
        cmocka_unit_test(lanes_reconverge_when_a_cold_block_comes_last),
        cmocka_unit_test(printf_formats_its_values_and_ignores_a_dangerous_conversion),
        cmocka_unit_test(nothing_depends_on_the_number_of_host_threads),
        cmocka_unit_test(all_blocks_can_wait_for_each_other),
        cmocka_unit_test(an_endless_loop_or_wait_is_a_timeout),
        cmocka_unit_test(dynamic_shared_memory_goes_past_48_kb),
        cmocka_unit_test(bytes_that_a_widened_load_does_not_use_are_not_checked),
        cmocka_unit_test(one_lane_far_from_the_others_is_out_of_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
