/* The differential test itself. The simulator runs PTX as parsed, so it shares no mistake with the optimiser. */
#include "agent/sim/sim.h"
#include "common/base/text.h"
#include "tests/compiler/random/random_kernel.h"

#include <string.h>

/* The first four are arguments. */
enum { ROWS = 2, SPARE = 4, BUFFERS = 5 };

static const char *const buffer_names[BUFFERS] = {"out", "in", "rows", "total", "spare"};

typedef struct {
    uint32_t *buffers[BUFFERS];
    size_t words[BUFFERS];
    const char *problem;
} Outcome;

static bool is_const(void *context, const char *symbol)
{
    (void)context;
    return text_equal(symbol, "fixed");
}

/* Stands in for ptxas. */
static bool estimate(void *context, const char *ptx, const char *entry, Resources *resources)
{
    (void)context;
    return backend_estimate(&(BackendRequest){.path = "random.ptx", .ptx = ptx, .entry = entry, .sm = 90}, resources,
                            &(Error){0});
}

static unsigned blocks_that_fit(const RandomKernel *kernel, const char *ptx)
{
    Resources used = {0};

    estimate(NULL, ptx, "random", &used);
    return occupancy_blocks(arch_limits(90), (unsigned)dim3_count(kernel->block), used.registers, used.shared_bytes);
}

static void fill_buffers(Arena *arena, const RandomKernel *kernel, Outcome *outcome)
{
    size_t threads = dim3_count(kernel->grid) * dim3_count(kernel->block);
    uint32_t state = kernel->n;

    memcpy(outcome->words,
           (size_t[]){threads * ROW_WORDS, threads * IN_ROW_WORDS, threads * ROW_WORDS, 1, threads * ROW_WORDS},
           sizeof(outcome->words));
    for (size_t i = 0; i < BUFFERS; i++) {
        outcome->buffers[i] = ARENA_ARRAY(arena, uint32_t, outcome->words[i]);
        for (size_t at = 0; at < outcome->words[i]; at++) {
            state = state * 747796405U + 2891336453U;
            outcome->buffers[i][at] = (state ^ state >> 15) * 277803737U;
        }
    }
}

static Outcome simulate(Arena *arena, const RandomKernel *kernel, const char *ptx, Dim3 grid, Dim3 block)
{
    SimOptions options = {.sm = 90, .threads = 1, .all_checks = true, .contract = kernel->contract};
    Outcome outcome = {0};
    uint64_t addresses[BUFFERS];
    uint32_t n = kernel->n, k = kernel->k;
    SimReport report;
    Error err;
    Sim *sim = sim_new("random.ptx", ptx, &options, &err);

    if (!sim)
        return (Outcome){.problem = arena_strdup(arena, err.text)};
    fill_buffers(arena, kernel, &outcome);
    for (size_t i = 0; i < BUFFERS; i++)
        addresses[i] = sim_map(sim, buffer_names[i], outcome.buffers[i], outcome.words[i] * sizeof(uint32_t));

    uint64_t pointers[] = {addresses[SPARE], addresses[random_kernel_has(kernel, FEATURE_POINTERS) ? ROWS : SPARE]};
    uint64_t table = sim_map(sim, "pointers", pointers, sizeof(pointers));
    size_t size;
    uint32_t *loose = sim_variable(sim, "loose", &size);
    for (uint32_t i = 0; i < TABLE_LENGTH; i++)
        loose[i] = (3 * i + 1) % TABLE_LENGTH;
    sim_launch(
        sim,
        &(SimLaunch){.entry = "random",
                     .grid = grid,
                     .block = block,
                     .timeout_seconds = 20,
                     .cooperative = random_kernel_has(kernel, FEATURE_COOPERATIVE),
                     .args = (void *[]){&addresses[0], &addresses[1], &addresses[2], &addresses[3], &n, &k, &table}},
        &report);
    if (report.status != STATUS_PASS)
        outcome.problem = arena_printf(arena, "%s: %s", status_name(report.status), report.message);
    sim_free(sim);
    return outcome;
}

BackendRequest random_kernel_request(Arena *arena, const RandomKernel *kernel)
{
    BackendRequest request = {.path = "random.ptx",
                              .ptx = kernel->ptx,
                              .entry = "random",
                              .sm = 90,
                              .passes = kernel->passes,
                              .launch = {.block = kernel->block,
                                         .grid = kernel->grid,
                                         .cooperative = random_kernel_has(kernel, FEATURE_COOPERATIVE)},
                              .contract = kernel->contract,
                              .vendor.is_const = is_const,
                              .always_rebuild = true};

    /* Without figures that it trusts, the backend leaves such a kernel alone. */
    if (kernel->resident_blocks)
        request.vendor.assemble = estimate;
    for (size_t i = 0; i < SPARE; i++)
        VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_BUFFER, 0});
    VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_SCALAR, kernel->n});
    VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_SCALAR, kernel->k});
    VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_BUFFER, 0});
    VEC_PUSH(arena, request.frozen, "route");
    return request;
}

static const char *optimise(Arena *arena, const RandomKernel *kernel, Tally *tally, BackendOutput *output)
{
    BackendRequest request = random_kernel_request(arena, kernel);
    Error err;

    if (!backend_compile(arena, &request, output, &err))
        return arena_strdup(arena, err.text);
    tally->kernels++;
    for (unsigned pass = 0; pass < PASS_COUNT; pass++) {
        const char *applied = arena_printf(arena, "%s: applied", pass_names[pass]);
        bool fired = false;

        VEC_FOR_EACH (remark, output->remarks) {
            if (strstr(*remark, "internal error"))
                return *remark;
            fired |= text_starts_with(*remark, applied);
        }
        tally->fired[pass] += fired;
    }
    return NULL;
}

const char *random_kernel_compare(Arena *arena, const RandomKernel *kernel, Tally *tally, BackendOutput *output)
{
    Outcome wanted = simulate(arena, kernel, kernel->ptx, kernel->grid, kernel->block);
    const char *problem = wanted.problem ? arena_printf(arena, "as generated: %s", wanted.problem)
                                         : optimise(arena, kernel, tally, output);

    if (problem)
        return problem;
    if (kernel->resident_blocks && blocks_that_fit(kernel, output->ptx) < blocks_that_fit(kernel, kernel->ptx))
        return "fewer blocks are resident, and they wait for each other";

    Outcome got = simulate(arena, kernel, output->ptx, output->launch.grid, output->launch.block);
    if (got.problem)
        return arena_printf(arena, "optimised: %s", got.problem);
    for (size_t i = 0; i < BUFFERS; i++)
        for (size_t at = 0; at < wanted.words[i]; at++)
            if (got.buffers[i][at] != wanted.buffers[i][at])
                return arena_printf(arena, "%s[%zu] is %u, not %u", buffer_names[i], at, got.buffers[i][at],
                                    wanted.buffers[i][at]);
    return NULL;
}
