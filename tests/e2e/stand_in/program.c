/* A program for the driver API that checks its own results. Usage: program MODULE.ptx SCENARIO [BREAK]
 * It prints "SCENARIO right" and exits with 0, or "WRONG" and 1; a call that fails ends it with 2. */
#include "preload/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DECLARE(name, parameters) int name parameters;
WRAPPED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)
DECLARE(cuStreamBeginCapture_v2, (void *stream, int mode))
DECLARE(cuStreamEndCapture, (void *stream, void **graph))
DECLARE(cuLibraryGetKernel, (void **kernel, void *library, const char *name))
DECLARE(cuInit, (unsigned flags))
DECLARE(cuDevicePrimaryCtxRetain, (void **context, int device))
DECLARE(cuCtxSetCurrent, (void *context))

#define CHECK(call) check(call, __LINE__)

enum {
    WORDS = 512,
    BLOCK = 64,
    GRID = 4,
    BINS = 8,
    ROUNDS = 24,
    STEPS = 4,
    TEXT_BYTES = 1 << 16,
    ATTRIBUTE_EARLY = 6,
    POOL_BYTES = 4 << 20,
    WRAPPER_MAGIC = 0x466243b1,
    RELOADS = 10,
    BURSTS = 401,
    BURST_LAUNCHES = 200,
};

/* The kernel `mix` of program.ptx: its launch, its memory, and what the host works out for it. */
typedef struct {
    void *function;
    unsigned grid, block, shared_bytes;
    LaunchAttribute attribute; /* none while its id is 0 */
    bool has_set_cluster;
    struct {
        uint64_t out, in;
        uint32_t rounds, step, divisor, unused; /* the last three are one parameter */
    } args;
    void *params[4];
    uint64_t memory[2];
    uint32_t want[2][WORDS];
} Mix;

static const LaunchAttribute pairs = {ATTRIBUTE_CLUSTER, {2, 1, 1}};
static const char *path, *broken = "";
static const char *scenario;
static void *context, *module, *library;
static uint32_t weights[BINS];
static _Atomic uint32_t blocks_run;

static void check(int status, int line)
{
    if (status) {
        printf("line %d: error %d\n", line, status);
        exit(2);
    }
}

static bool is_broken(const char *guard)
{
    return !strcmp(broken, guard);
}

static uint64_t variable(const char *name)
{
    uint64_t address;
    size_t bytes;

    CHECK(cuModuleGetGlobal_v2(&address, &bytes, module, name));
    return address;
}

static void set_weights(uint32_t seed)
{
    for (uint32_t i = 0; i < BINS; i++)
        weights[i] = 3 * i + seed;
    CHECK(cuMemcpyHtoDAsync_v2(variable("weights"), weights, sizeof weights, NULL));
}

/* As the runtime does, it loads a library, and launches the library's handle. The text is wiped once it is loaded. */
static void *load_code(const char *kernel, bool as_library)
{
    char *text = calloc(TEXT_BYTES, 1);
    FILE *file = fopen(path, "r");
    struct {
        uint32_t magic, version;
        const char *code;
    } wrapper = {WRAPPER_MAGIC, 1, text};
    const void *image = is_broken("wrapped") ? (void *)&wrapper : text;
    void *function;

    CHECK(!file || !fread(text, 1, TEXT_BYTES - 1, file) || fclose(file));
    CHECK(as_library ? cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0)
                     : cuModuleLoadData(&module, image));
    explicit_bzero(text, TEXT_BYTES);
    free(text);
    CHECK(as_library ? cuLibraryGetKernel(&function, library, kernel) : cuModuleGetFunction(&function, module, kernel));
    return function;
}

static void set_variables(bool as_library)
{
    CHECK(as_library && cuLibraryGetModule(&module, library));
    blocks_run = 0;
    set_weights(1);
}

static void *load(const char *kernel, bool as_library)
{
    void *function = load_code(kernel, as_library);

    set_variables(as_library);
    return function;
}

static uint64_t upload(const void *bytes, size_t size)
{
    uint64_t address;

    CHECK(cuMemAlloc_v2(&address, size) || cuMemcpyHtoDAsync_v2(address, bytes, size, NULL));
    return address;
}

static bool holds(uint64_t address, const void *want, size_t size)
{
    char got[WORDS * sizeof(uint32_t)];

    CHECK(cuMemcpyDtoHAsync_v2(got, address, size, NULL));
    return !memcmp(got, want, size);
}

static void mix_open(Mix *mix, void *function)
{
    *mix = (Mix){function, GRID, BLOCK, .args = {.rounds = ROUNDS, .divisor = 3},
                 .params = {&mix->args.out, &mix->args.in, &mix->args.rounds, &mix->args.step}};
    if (!strcmp(scenario, "wide"))
        mix->grid = WORDS / BLOCK;
    if (is_broken("always-cluster"))
        mix->attribute = pairs;
    for (uint32_t i = 0; i < WORDS; i++)
        mix->want[1][i] = i * 2654435761U;
    mix->args.out = mix->memory[0] = upload(mix->want[0], sizeof mix->want[0]);
    mix->args.in = mix->memory[1] = upload(mix->want[1], sizeof mix->want[1]);
}

static uint32_t *on_host(Mix *mix, uint64_t address)
{
    size_t which = address - mix->memory[1] < sizeof mix->want[1];

    return mix->want[which] + (address - mix->memory[which]) / sizeof(uint32_t);
}

/* For the scenarios whose kernel the tests have edited. */
static uint32_t extra_term(const Mix *mix)
{
    if (!strcmp(scenario, "adds-partners"))
        return mix->attribute.id == ATTRIBUTE_CLUSTER || mix->has_set_cluster;
    return !strcmp(scenario, "adds-shared-bytes") ? mix->shared_bytes : !strcmp(scenario, "adds-one");
}

static void mix_on_host(Mix *mix)
{
    uint32_t *out = on_host(mix, mix->args.out), *in = on_host(mix, mix->args.in);

    for (uint32_t i = 0; i < mix->grid * mix->block; i++) {
        uint32_t state = in[i], bins[BINS] = {0};
        for (uint32_t round = 0; round < mix->args.rounds; round++) {
            state = state * 1664525 + 1013904223;
            bins[state >> 29] += round;
        }
        for (uint32_t bin = 0; bin < BINS; bin++)
            state += bins[bin] * weights[bin];
        out[i] += state / mix->args.divisor + mix->args.step + mix->grid + extra_term(mix);
        out[i] ^= in[i] >> 1;
    }
    blocks_run += mix->grid;
}

static bool mix_is_right(const Mix *mix)
{
    return holds(mix->memory[0], mix->want[0], sizeof mix->want[0]) &&
           holds(mix->memory[1], mix->want[1], sizeof mix->want[1]);
}

static int launch_with(__typeof__(&cuLaunchKernel) launch, Mix *mix, void *stream, void **extra)
{
    LaunchConfig config = {{mix->grid, 1, 1}, {mix->block, 1, 1}, mix->shared_bytes, stream, &mix->attribute, 1};

    if (!launch || mix->attribute.id)
        return cuLaunchKernelEx(&config, mix->function, mix->params, NULL);
    return launch(mix->function, mix->grid, 1, 1, mix->block, 1, 1, mix->shared_bytes, stream,
                  extra ? NULL : mix->params, extra);
}

/* Each step reaches the driver in another way. */
static void mix_launch(Mix *mix)
{
    size_t bytes = sizeof mix->args;
    void *extra[] = {(void *)1, &mix->args, (void *)2, &bytes, NULL}, *found;
    unsigned way = mix->args.step % 4;

    CHECK(cuGetProcAddress_v2("cuLaunchKernel", &found, 12000, 2, NULL));
    CHECK(way == 0   ? launch_with(cuLaunchKernel, mix, NULL, NULL)
          : way == 1 ? launch_with(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), mix, NULL, extra)
          : way == 2 ? launch_with(found, mix, NULL, NULL)
                     : launch_with(NULL, mix, NULL, NULL));
    mix_on_host(mix);
    mix->args.step++;
}

static void break_guard(Mix *mix)
{
    mix->block /= 1 + is_broken("block");
    mix->grid -= is_broken("grid");
    mix->shared_bytes += 16 * is_broken("shared");
    mix->args.rounds += is_broken("scalar");
    mix->args.divisor += is_broken("member");
    mix->args.in += sizeof(uint32_t) * is_broken("alignment");
    mix->args.in = is_broken("overlap") ? mix->args.out : mix->args.in;
    if (is_broken("cluster"))
        mix->attribute = pairs;
    mix->has_set_cluster = is_broken("set-cluster");
    for (int axis = 0; mix->has_set_cluster && axis < 3; axis++)
        CHECK(cuFuncSetAttribute(mix->function, CU_CLUSTER_WIDTH + axis, (int)pairs.value[axis]));
    if (is_broken("early"))
        mix->attribute = (LaunchAttribute){ATTRIBUTE_EARLY, {1}};
}

static bool counter_is_right(void)
{
    return holds(variable("blocks_run"), &(uint32_t){blocks_run}, sizeof(uint32_t));
}

/* The host rewrites a table between the launches. With a BREAK, one more launch breaks that guard. */
static bool run_steps(bool as_library)
{
    Mix mix;

    mix_open(&mix, load("mix", as_library));
    for (uint32_t step = 0; step < STEPS; step++) {
        set_weights(step);
        mix_launch(&mix);
    }
    break_guard(&mix);
    if (*broken)
        mix_launch(&mix);
    return mix_is_right(&mix) && counter_is_right();
}

/* The second module has the first one's handles, and variables of its own. */
static bool run_twice(void)
{
    return run_steps(false) && !cuModuleUnload(module) && run_steps(false);
}

static bool run_reloads(void)
{
    bool right = true;
    Mix mix;

    for (int i = 0; i < RELOADS; i++) {
        mix_open(&mix, load("mix", false));
        mix_launch(&mix);
        right &= mix_is_right(&mix) && !cuModuleUnload(module);
    }
    return right;
}

/* As a search does, it launches each grid once. */
static bool run_growing(void)
{
    static const unsigned grids[] = {1, 2, 3, 9, 100, 120};
    Mix mix;

    mix_open(&mix, load("mix", false));
    mix.block = 4;
    for (size_t i = 0; i < sizeof grids / sizeof *grids; i++) {
        mix.grid = grids[i];
        mix_launch(&mix);
    }
    return mix_is_right(&mix);
}

static void use_gpu(int gpu)
{
    CHECK(cuDevicePrimaryCtxRetain(&context, gpu) || cuCtxSetCurrent(context));
}

/* One handle serves both GPUs in turn, and each has variables of its own. */
static bool run_gpus(void)
{
    void *function = load_code("mix", true);
    bool right = true;
    Mix mixes[2];

    for (int step = 0; step < STEPS; step++) {
        Mix *mix = &mixes[step % 2];
        use_gpu(step % 2);
        if (step < 2)
            mix_open(mix, function);
        set_variables(true);
        set_weights((uint32_t)step);
        mix_launch(mix);
        blocks_run = GRID * (uint32_t)(1 + step / 2);
        right &= mix_is_right(mix) && counter_is_right();
    }
    return right;
}

static bool run_reset(void)
{
    return run_steps(false) && !cuDevicePrimaryCtxReset_v2(0) && !cuDevicePrimaryCtxRetain(&context, 0) &&
           !cuCtxSetCurrent(context) && run_steps(false);
}

static void *run_thread(void *mix)
{
    CHECK(cuCtxSetCurrent(context));
    for (int step = 0; step < STEPS; step++)
        mix_launch(mix);
    return mix_is_right(mix) ? mix : NULL;
}

static bool run_threads(void)
{
    void *function = load("mix", false), *verdict;
    Mix own, other;
    pthread_t thread;

    mix_open(&own, function);
    mix_open(&other, function);
    CHECK(pthread_create(&thread, NULL, run_thread, &other));
    bool right = run_thread(&own);
    CHECK(pthread_join(thread, &verdict));
    return right && verdict;
}

/* Two nodes whose order matters. Later the second gets another block, and then the first is switched off.
 * The graph is the first use of the library, so no call has yet shown which module is the library's. */
static bool run_graph(void)
{
    void *stream, *graph, *instance, *nodes[2];
    size_t count = 1;
    bool is_changed = false, is_dropped = false;
    NodeParams params;
    Mix mix;

    mix_open(&mix, load_code("mix", true));
    CHECK(cuStreamCreate(&stream, 1) || cuStreamBeginCapture_v2(stream, 0) ||
          launch_with(cuLaunchKernel, &mix, stream, NULL));
    mix.args.step = 1;
    CHECK(launch_with(cuLaunchKernel, &mix, stream, NULL) || cuStreamEndCapture(stream, &graph) ||
          cuGraphInstantiateWithFlags(&instance, graph, 0) ||
          cuGraphGetEdges_v2(graph, &nodes[1], &nodes[0], &(uint64_t){0}, &count) ||
          cuGraphKernelNodeGetParams_v2(nodes[0], &params) || params.kernel != mix.function);
    set_variables(true);
    for (int launch = 0; launch < STEPS; launch++) {
        bool changes = launch == (is_broken("early") ? 0 : STEPS - 2),
             drops = launch == (is_broken("disabled") ? 0 : STEPS - 1);
        mix.args.step = 1;
        params.params = mix.params;
        params.block[0] = BLOCK / 2;
        CHECK((changes && cuGraphExecKernelNodeSetParams_v2(instance, nodes[0], &params)) ||
              (drops && cuGraphNodeSetEnabled(instance, nodes[1], 0)) || cuGraphLaunch(instance, NULL));
        is_changed |= changes;
        is_dropped |= drops;
        mix.args.step = 0;
        mix.block = BLOCK;
        if (!is_dropped)
            mix_on_host(&mix);
        mix.args.step = 1;
        mix.block = is_changed ? BLOCK / 2 : BLOCK;
        mix_on_host(&mix);
    }
    return mix_is_right(&mix) && counter_is_right();
}

/* A struct points into a list that hops between two allocations, and one past the end of a third. */
static bool run_pointers(void)
{
    static uint64_t last[64] = {[63] = 300}, unreachable[64] = {77};
    void *function = load("walk", false);
    uint64_t tail = upload((uint64_t[]){9, 9, 0, 20}, 32) + 16;
    struct {
        uint64_t head, end;
    } job = {upload((uint64_t[]){9, 9, tail, 1}, 32) + 16, upload(last, sizeof last) + sizeof last};

    upload(unreachable, sizeof unreachable);
    uint64_t out = upload(last, 16);
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&job, &out}, NULL));
    return holds(out, (uint64_t[]){321, tail}, 16);
}

/* The kernel stores an address in a form that no replay can move. */
static bool run_unstable(void)
{
    uint64_t out = upload(&(uint64_t){0}, sizeof out);

    CHECK(cuLaunchKernel(load("hide", false), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out}, NULL));
    return holds(out, &(uint64_t){~out}, sizeof out) && run_steps(false);
}

/* The output is a small part of a large pool. */
static bool run_pool(void)
{
    Mix mix;

    mix_open(&mix, load("mix", false));
    CHECK(cuMemAlloc_v2(&mix.memory[0], POOL_BYTES));
    mix.args.out = mix.memory[0] += POOL_BYTES / 2;
    CHECK(cuMemcpyHtoDAsync_v2(mix.args.out, mix.want[0], sizeof mix.want[0], NULL));
    mix_launch(&mix);
    return mix_is_right(&mix);
}

/* With a BREAK, the last launch gets the kernel's own variable for its buffer, as from cudaGetSymbolAddress. */
static bool run_variable(void)
{
    void *function = load("pile", false);
    uint64_t out = upload(&(uint32_t){0}, sizeof(uint32_t)), table = variable("table");

    CHECK(cuMemcpyHtoDAsync_v2(table, &(uint32_t){1}, sizeof(uint32_t), NULL) ||
          cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out}, NULL));
    if (*broken)
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&table}, NULL));
    return holds(out, &(uint32_t){20}, sizeof(uint32_t)) &&
           holds(table, &(uint32_t){*broken ? 1 << 20 : 1}, sizeof(uint32_t));
}

static uint64_t upload_ones(size_t words)
{
    uint32_t ones[WORDS];

    for (size_t i = 0; i < words; i++)
        ones[i] = 1;
    return upload(ones, words * sizeof *ones);
}

/* The last launch reads its own output, through a pointer that lies before that in another allocation: "inside" it, at
 * the same distance as before, or else at its very start. With "varying", the distance has changed before. */
static bool run_offset(void)
{
    void *function = load("pile", false);
    uint64_t in = upload_ones(WORDS), stored = upload_ones(2), other = upload_ones(WORDS), out = upload_ones(1);
    uint64_t distance = WORDS;
    void *params[] = {&out, &in, &distance, &stored};

    for (int launch = 0; launch < 3; launch++) {
        if (launch == 1 && is_broken("varying"))
            distance += sizeof(uint32_t);
        if (launch == 2 && *broken && !is_broken("varying")) {
            distance = is_broken("inside") ? distance : out - other;
            in = out - distance;
        }
        CHECK(cuMemcpyHtoDAsync_v2(stored, &distance, sizeof distance, NULL) ||
              cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    }
    return holds(out, &(uint32_t){*broken && !is_broken("varying") ? 41 << 20 : 61}, sizeof(uint32_t));
}

/* For a kernel that adds the distance to both pointers. The last launch's arrays count from 2. */
static bool run_shifted(void)
{
    void *function = load("pile", false);
    uint64_t in = upload_ones(1), sum = upload_ones(1), out = sum, distance = 0;
    void *params[] = {&out, &in, &distance, &distance};

    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    distance = *broken ? 2 * sizeof(uint32_t) : 0;
    in -= distance;
    out -= distance;
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
    return holds(sum, &(uint32_t){41}, sizeof(uint32_t));
}

/* An allocation is freed, and a smaller one takes its address. */
static bool run_freed(void)
{
    Mix mix;

    mix_open(&mix, load("mix", false));
    mix_launch(&mix);
    mix.args.in = mix.memory[1] = upload(mix.want[1], sizeof mix.want[1]);
    mix_launch(&mix);
    size_t bytes = sizeof(uint32_t) * GRID * BLOCK;
    CHECK(cuMemFree_v2(mix.memory[1]));
    mix.args.in = mix.memory[1] = upload(mix.want[1], bytes);
    mix_launch(&mix);
    return holds(mix.memory[0], mix.want[0], bytes);
}

static bool run_atomics(void)
{
    void *function = load("gather", false);
    uint64_t sum = upload(&(float){0}, sizeof(float)), list = upload((uint32_t[WORDS]){0}, sizeof(uint32_t[WORDS]));

    return !cuLaunchKernel(function, 1, 1, 1, 4 * BLOCK, 1, 1, 0, NULL, (void *[]){&sum, &list}, NULL);
}

/* Prints what each of some large allocations has beyond what was asked for. */
static bool print_padding(void)
{
    uint64_t address;
    size_t bytes;

    for (int i = 0; i < 20; i++) {
        CHECK(cuMemAlloc_v2(&address, POOL_BYTES / 2) || cuMemGetAddressRange_v2(&address, &bytes, address));
        printf("%zu ", bytes - POOL_BYTES / 2);
    }
    return true;
}

static double time_burst(__typeof__(&cuLaunchKernel) launch, Mix *mix)
{
    struct timespec start, end;

    CHECK(cuStreamSynchronize(NULL));
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < BURST_LAUNCHES; i++, mix->args.step++)
        CHECK(launch_with(launch, mix, NULL, NULL));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / BURST_LAUNCHES;
}

/* For bench/launch_cost.py. Each line has a launch's time in nanoseconds, straight to the driver and then as usual. */
static bool print_launch_times(void)
{
    Dlsym *lookup = (Dlsym *)dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34");
    void *ways[] = {lookup(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), cuLaunchKernel};
    double ns[2];
    Mix mix;

    mix_open(&mix, load("mix", true));
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int turn = burst; turn < burst + 2; turn++)
            ns[turn % 2] = time_burst(ways[turn % 2], &mix);
        printf("%.1f %.1f\n", ns[0], ns[1]);
    }
    return true;
}

static bool run(void)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } scenarios[] = {{"twice", run_twice},       {"growing", run_growing},    {"reloads", run_reloads},
                     {"reset", run_reset},       {"gpus", run_gpus},          {"pool", run_pool},
                     {"threads", run_threads},   {"graph", run_graph},        {"pointers", run_pointers},
                     {"variable", run_variable}, {"offset", run_offset},      {"freed", run_freed},
                     {"atomics", run_atomics},   {"unstable", run_unstable},  {"padding", print_padding},
                     {"shifted", run_shifted},   {"cost", print_launch_times}};

    CHECK(cuInit(0));
    use_gpu(0);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(scenario, scenarios[i].name))
            return scenarios[i].run();
    return run_steps(!strcmp(scenario, "library"));
}

int main(int argc, char **argv)
{
    int status = 0;

    CHECK(argc < 3);
    path = argv[1];
    scenario = argv[2];
    broken = argc > 3 ? argv[3] : "";
    pid_t child = strcmp(argv[2], "children") ? -1 : fork();
    bool right = run();
    if (child == 0)
        _exit(!right);
    right &= child < 0 || (waitpid(child, &status, 0) == child && !status);
    printf("%s %s\n", argv[2], right ? "right" : "WRONG");
    return !right;
}
