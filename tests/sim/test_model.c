/* The time model's counters and conclusions, on kernels whose answers are known. */
#include "agent/sim/model/estimate.h"
#include "tests/sim/trial.h"
#include "tests/unit.h"

#include <math.h>

enum { BLOCKS = 132 * 1024, THREADS = 256, WARPS = BLOCKS * THREADS / 32 };

#define BUFFER_BYTES ((uint64_t)1 << 36)
#define assert_near(value, wanted) assert_true(fabs((value) / (wanted)-1) < 0.1)

typedef struct {
    DeviceFile device;
    Estimate estimate;
    Error err;
    size_t filled_bytes;
} Outcome;

static void fill_with_zeros(void *context, uint64_t offset __attribute__((unused)), size_t size, void *bytes)
{
    ((Outcome *)context)->filled_bytes += size;
    memset(bytes, 0, size);
}

static bool estimate(const char *body, Resources resources, Outcome *outcome)
{
    Arena *arena = arena_new();
    Trial trial = {.body = body, .launch = {.grid = {BLOCKS, 1, 1}, .block = {THREADS, 1, 1}}};
    uint64_t address;
    void *args[1];
    Sim *sim = trial_open(&trial, &address, args);

    *outcome = (Outcome){0};
    address = sim_map_lazy(sim, "huge", BUFFER_BYTES, fill_with_zeros, outcome);
    assert_true(device_built_in(arena, "sm_90", &outcome->device, &outcome->err));

    bool done = sim_estimate(sim, &trial.launch, &outcome->device, &resources, &outcome->estimate, &outcome->err);
    sim_free(sim);
    arena_free(arena);
    return done;
}

static const Resources light = {.registers = 32};

TEST(a_stream_is_bound_by_dram_and_fills_little_of_its_buffer)
{
    Outcome outcome;

    assert_true(estimate("mad.wide.u32 %rd0, %t, 16, %base; ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd0];"
                         "st.global.v4.f32 [%rd0+1073741824], {%f0, %f1, %f2, %f3};",
                         light, &outcome));
    assert_string_equal(outcome.estimate.bottleneck, "DRAM bandwidth");
    assert_near(outcome.estimate.dram_bytes, 32.0 * BLOCKS * THREADS);
    assert_near(outcome.estimate.time_us, outcome.estimate.dram_bytes / outcome.device.dram_copy_bytes_per_ns / 1000);
    assert_in_range(outcome.filled_bytes, 1, 1 << 20);
}

TEST(a_second_read_hits_l1)
{
    Outcome outcome;

    assert_true(estimate("ld.global.u32 %r2, [%own]; ld.global.u32 %r3, [%own];", light, &outcome));
    assert_near(outcome.estimate.l1_sectors, 8.0 * WARPS);
    assert_near(outcome.estimate.l2_sectors, 4.0 * WARPS);
}

#define SHARED_COLUMN(stride) \
    ".shared .align 16 .b8 tile[8192]; mov.u32 %r2, %laneid; mov.u32 %r3, tile; mad.lo.u32 %r3, %r2, " stride ", %r3;"

TEST(bank_conflicts_are_counted_and_blamed)
{
    Outcome outcome;

    assert_true(estimate(SHARED_COLUMN("128") "ld.shared.u32 %r4, [%r3];", light, &outcome));
    assert_near(outcome.estimate.bank_conflicts, 31.0 * WARPS);
    assert_string_equal(outcome.estimate.bottleneck, "bank conflicts");
    assert_true(estimate(SHARED_COLUMN("132") "ld.shared.u32 %r4, [%r3];", light, &outcome));
    assert_true(outcome.estimate.bank_conflicts == 0);
    assert_string_equal(outcome.estimate.bottleneck, "starting blocks");
}

TEST(aligned_neighbours_in_shared_memory_are_one_access)
{
    Outcome outcome;

    assert_true(estimate(SHARED_COLUMN("8") "ld.shared.u32 %r4, [%r3]; ld.shared.u32 %r5, [%r3+4];", light, &outcome));
    assert_near(outcome.estimate.memory_instructions, WARPS);
    assert_true(estimate(SHARED_COLUMN("12") "ld.shared.u32 %r4, [%r3]; ld.shared.u32 %r5, [%r3+4];", light, &outcome));
    assert_near(outcome.estimate.memory_instructions, 2.0 * WARPS);
}

#define CHAIN                                                                                                       \
    "mov.u32 %r2, 0; LOOP: fma.rn.f32 %f0, %f0, %f0, %f0; add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 40; @%p0 bra " \
    "LOOP;"

TEST(low_occupancy_spills_and_divergence_show)
{
    Outcome plain, other;

    assert_true(estimate(CHAIN, light, &plain));
    assert_near(plain.estimate.fp32_instructions, 40.0 * WARPS);
    assert_true(estimate(CHAIN, (Resources){.registers = 200}, &other));
    assert_true(other.estimate.time_us > 2 * plain.estimate.time_us);
    assert_string_equal(other.estimate.bottleneck, "latency");
    assert_true(estimate(CHAIN, (Resources){.registers = 32, .spill_stores = 32, .spill_loads = 32}, &other));
    assert_true(other.estimate.time_us > 2 * plain.estimate.time_us);
    assert_true(estimate("and.b32 %r3, %t, 3; setp.ne.u32 %p1, %r3, 0; @%p1 ret;" CHAIN, light, &other));
    assert_true(plain.estimate.active_lanes == 32 && other.estimate.active_lanes < 10);
}

TEST(atomics_on_one_word_take_turns)
{
    Outcome outcome;

    assert_true(estimate("red.global.add.f32 [%base], 1.0;", light, &outcome));
    assert_string_equal(outcome.estimate.bottleneck, "atomics on one word");
    assert_near(outcome.estimate.time_us, BLOCKS * THREADS / outcome.device.contended_atomics_per_ns / 1000);
}

TEST(a_block_that_outruns_the_budget_gives_no_estimate)
{
    Outcome outcome;

    assert_false(estimate("LOOP: prefetch.L1 [%own]; prefetch.L1 [%own]; prefetch.L1 [%own]; prefetch.L1 [%own];"
                          "prefetch.L1 [%own]; prefetch.L1 [%own]; prefetch.L1 [%own]; bra LOOP;",
                          light, &outcome));
    assert_contains(outcome.err.text, "budget");
}

TEST(a_device_file_survives_printing)
{
    Arena *arena = arena_new();
    DeviceFile device, again;
    Text text = {0};
    Error err;

    assert_true(device_built_in(arena, "sm_90a", &device, &err) && device_print(&device, &text, &err));
    assert_true(device_parse(arena, "again.yaml", text_finish(&text, arena), &again, &err));
    assert_true(again.sm_count == 132 && again.dram_ns == device.dram_ns);
    assert_false(device_parse(arena, "short.yaml", "name: x", &again, &err));
    assert_contains(err.text, "short.yaml:1: the device has no `arch`");
    assert_false(device_built_in(arena, "sm_80", &again, &err));
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_is_bound_by_dram_and_fills_little_of_its_buffer),
        cmocka_unit_test(a_second_read_hits_l1),
        cmocka_unit_test(bank_conflicts_are_counted_and_blamed),
        cmocka_unit_test(aligned_neighbours_in_shared_memory_are_one_access),
        cmocka_unit_test(low_occupancy_spills_and_divergence_show),
        cmocka_unit_test(atomics_on_one_word_take_turns),
        cmocka_unit_test(a_block_that_outruns_the_budget_gives_no_estimate),
        cmocka_unit_test(a_device_file_survives_printing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
