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

static double ns_for_each(const char *body, double count, Outcome *outcome)
{
    assert_true(estimate(body, light, outcome));
    return outcome->estimate.time_us * 1000 / count;
}

TEST(atomics_on_one_word_take_turns)
{
    Outcome outcome;
    double ns = ns_for_each("red.global.add.f32 [%base], 1.0;", BLOCKS * THREADS, &outcome);

    assert_near(ns, 1 / outcome.device.contended_floats_per_ns);
    assert_string_equal(outcome.estimate.bottleneck, "atomics on one word");
    ns = ns_for_each("red.global.add.u32 [%base], %t;", WARPS, &outcome);
    assert_near(ns, 1 / outcome.device.contended_atomics_per_ns);
}

TEST(so_do_atomics_on_the_sectors_of_one_line)
{
    Outcome outcome;
    double ns = ns_for_each("mov.u32 %r2, %laneid; mad.wide.u32 %rd0, %r2, 4, %base; red.global.add.u32 [%rd0], %t;",
                            4.0 * WARPS, &outcome);

    assert_near(ns, 1 / outcome.device.contended_atomics_per_ns);
}

TEST(a_sum_of_floats_in_shared_memory_is_a_loop)
{
    Outcome floats, integers;

    assert_true(estimate(".shared .b32 sum; red.shared.add.f32 [sum], 1.0;", light, &floats));
    assert_true(estimate(".shared .b32 sum; red.shared.add.u32 [sum], %t;", light, &integers));
    assert_string_equal(integers.estimate.bottleneck, "starting blocks");
    assert_true(floats.estimate.time_us > 10 * integers.estimate.time_us);
}

#define FOUR(text) text text text text

TEST(warps_pass_a_barrier_one_by_one)
{
    Outcome outcome;
    double ns = ns_for_each(FOUR(FOUR(FOUR("bar.sync 0;"))), 64.0 * WARPS, &outcome);

    assert_near(ns, 1 / outcome.device.barriers_per_ns);
}

#define GUARDED(label, body) "@%p0 bra " label ";" body label ":"
#define FRESH(n) "{ .reg .f32 x; ld.global.f32 x, [%rd0+" #n "00000000]; add.f32 %f0, %f0, x; }"
#define FOUR_LOADS(wrap)                                                                              \
    "mad.wide.u32 %rd0, %t, 4, %base; setp.eq.u32 %p0, %t, -1; mov.f32 %f0, 0.0;" wrap("A", FRESH(0)) \
        wrap("B", FRESH(2)) wrap("C", FRESH(4)) wrap("D", FRESH(6))
#define PLAIN(label, body) body
#define FENCED(label, body) GUARDED(label, body "bar.warp.sync -1;")

TEST(loads_under_short_ifs_are_in_flight_together)
{
    Resources few_blocks = {.registers = 128};
    Outcome plain, predicated, branching;

    assert_true(estimate(FOUR_LOADS(PLAIN), few_blocks, &plain));
    assert_true(estimate(FOUR_LOADS(GUARDED), few_blocks, &predicated));
    assert_true(estimate(FOUR_LOADS(FENCED), few_blocks, &branching));
    assert_near(predicated.estimate.time_us, plain.estimate.time_us);
    assert_true(branching.estimate.time_us > 1.8 * plain.estimate.time_us);
}

#define LOCAL_STORE ".local .align 4 .b8 depot[64]; mov.u64 %rd0, depot; st.local.u32 [%rd0+8], %t;"

TEST(local_arrays_cost_traffic_only_if_ptxas_gives_them_a_stack)
{
    Outcome outcome;

    assert_true(estimate(LOCAL_STORE, (Resources){.registers = 32, .stack_bytes = 64}, &outcome));
    assert_near(outcome.estimate.l1_sectors, 4.0 * WARPS);
    assert_true(estimate(LOCAL_STORE, light, &outcome));
    assert_true(outcome.estimate.l1_sectors == 0 && outcome.estimate.memory_instructions == 0);
}

/* Warp 0 runs the chain and arrives. Warp 1 runs it too, before or after it waits. */
#define HANDOVER(before, after)                                                                                  \
    ".shared .b64 gate; mov.u32 %r5, %tid.x; setp.eq.u32 %p1, %r5, 0; @%p1 mbarrier.init.shared.b64 [gate], 32;" \
    "bar.sync 0; setp.ge.u32 %p1, %r5, 64; @%p1 ret; setp.ge.u32 %p1, %r5, 32; @%p1 bra TAKE; {" CHAIN "}"       \
    "mbarrier.arrive.shared.b64 _, [gate]; ret; TAKE: {" before "}"                                              \
    "TRY: mbarrier.try_wait.parity.shared.b64 %p2, [gate], 0; @!%p2 bra TRY; {" after "}"

TEST(a_warp_waits_for_the_phase_of_its_mbarrier)
{
    Resources one_block = {.registers = 255};
    Outcome abreast, in_turn;

    assert_true(estimate(HANDOVER(CHAIN, ""), one_block, &abreast));
    assert_true(estimate(HANDOVER("", CHAIN), one_block, &in_turn));
    assert_true(in_turn.estimate.time_us > 1.5 * abreast.estimate.time_us);
    assert_true(in_turn.estimate.instructions == abreast.estimate.instructions);
}

#define WAIT_FOR_BLOCK(step)                                                                        \
    "mul.wide.u32 %rd0, %r0, 4; add.u64 %rd0, %rd0, %base; setp.eq.u32 %p0, %r0, 0; @%p0 bra DONE;" \
    "POLL: ld.volatile.global.u32 %r2, [%rd0+" step "]; setp.eq.u32 %p0, %r2, 0; @%p0 bra POLL;"    \
    "DONE: st.volatile.global.u32 [%rd0], 1;"

TEST(blocks_may_wait_for_earlier_ones_only)
{
    Outcome outcome;

    assert_true(estimate(WAIT_FOR_BLOCK("-4"), light, &outcome));
    assert_true(outcome.estimate.sampled_blocks > 1);
    assert_false(estimate(WAIT_FOR_BLOCK("4"), light, &outcome));
    assert_contains(outcome.err.text, "waits for a later one");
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

TEST(a_device_file_without_the_optional_figures_gets_them_to_its_scale)
{
    Arena *arena = arena_new();
    DeviceFile h100, half;
    Text text = {0};
    Error err;

    assert_true(device_built_in(arena, "sm_90", &h100, &err));
    half = h100;
    half.sm_count /= 2;
    half.wgmma_macs_per_ns = half.bulk_ns = 0;
    assert_true(device_print(&half, &text, &err) && !strstr(text.data, "bulk_ns"));
    assert_true(device_parse(arena, "half.yaml", text_finish(&text, arena), &half, &err));
    assert_true(half.wgmma_macs_per_ns == h100.wgmma_macs_per_ns / 2 && half.bulk_ns == h100.bulk_ns);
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
        cmocka_unit_test(so_do_atomics_on_the_sectors_of_one_line),
        cmocka_unit_test(a_sum_of_floats_in_shared_memory_is_a_loop),
        cmocka_unit_test(warps_pass_a_barrier_one_by_one),
        cmocka_unit_test(loads_under_short_ifs_are_in_flight_together),
        cmocka_unit_test(local_arrays_cost_traffic_only_if_ptxas_gives_them_a_stack),
        cmocka_unit_test(a_warp_waits_for_the_phase_of_its_mbarrier),
        cmocka_unit_test(blocks_may_wait_for_earlier_ones_only),
        cmocka_unit_test(a_block_that_outruns_the_budget_gives_no_estimate),
        cmocka_unit_test(a_device_file_survives_printing),
        cmocka_unit_test(a_device_file_without_the_optional_figures_gets_them_to_its_scale),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
