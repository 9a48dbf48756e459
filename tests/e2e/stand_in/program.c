/* A program for the driver API that checks its own results. Usage: program MODULE.ptx SCENARIO [BREAK]
 * It prints "SCENARIO right" and exits with 0, or "WRONG" and 1; a call that fails ends it with 2. */
#include "preload/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DECLARE(name, parameters) int name parameters;
WRAPPED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)
DECLARE(cuGraphNodeSetEnabled, GRAPH_CHANGE_PARAMETERS)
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
    POOL_BYTES = 4 << 20
};

/* The kernel `mix` of program.ptx: its launch, its memory, and what the host works out for it. */
typedef struct {
    void *function;
    unsigned grid, block, shared_bytes;
    struct {
        uint64_t out, in;
        uint32_t rounds, step, divisor, unused; /* the last three are one parameter */
    } args;
    void *params[4];
    uint64_t memory[2];
    uint32_t want[2][WORDS];
} Mix;

static const char *path, *broken = "";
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
    void *function;

    CHECK(!file || !fread(text, 1, TEXT_BYTES - 1, file) || fclose(file));
    CHECK(as_library ? cuLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0)
                     : cuModuleLoadData(&module, text));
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
        out[i] += state / mix->args.divisor + mix->args.step + mix->grid;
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
    return launch(mix->function, mix->grid, 1, 1, mix->block, 1, 1, mix->shared_bytes, stream,
                  extra ? NULL : mix->params, extra);
}

/* Each step reaches the driver in another way. */
static void mix_launch(Mix *mix, unsigned attributes)
{
    size_t bytes = sizeof mix->args;
    void *extra[] = {(void *)1, &mix->args, (void *)2, &bytes, NULL}, *found;
    LaunchConfig config = {{mix->grid, 1, 1}, {mix->block, 1, 1}, mix->shared_bytes, NULL,
                           (uint64_t[16]){0}, attributes};
    unsigned way = attributes ? 3 : mix->args.step % 4;

    CHECK(cuGetProcAddress_v2("cuLaunchKernel", &found, 12000, 2, NULL));
    CHECK(way == 0   ? launch_with(cuLaunchKernel, mix, NULL, NULL)
          : way == 1 ? launch_with(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), mix, NULL, extra)
          : way == 2 ? launch_with(found, mix, NULL, NULL)
                     : cuLaunchKernelEx(&config, mix->function, mix->params, NULL));
    mix_on_host(mix);
    mix->args.step++;
}

static bool is_broken(const char *guard)
{
    return !strcmp(broken, guard);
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
        mix_launch(&mix, 0);
    }
    break_guard(&mix);
    if (*broken)
        mix_launch(&mix, is_broken("attributes"));
    return mix_is_right(&mix) && counter_is_right();
}

/* The second module has the first one's handles, and variables of its own. */
static bool run_twice(void)
{
    return run_steps(false) && !cuModuleUnload(module) && run_steps(false);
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
        mix_launch(mix, 0);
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
          cuGraphInstantiateWithFlags(&instance, graph, 0) || cuGraphGetEdges(graph, &nodes[1], &nodes[0], &count) ||
          cuGraphKernelNodeGetParams_v2(nodes[0], &params) || params.kernel != mix.function);
    set_variables(true);
    for (int launch = 0; launch < STEPS; launch++) {
        bool changes = launch == (is_broken("early") ? 0 : STEPS - 2),
             drops = launch == (is_broken("disabled") ? 0 : STEPS - 1);
        mix.args.step = 1;
        params.params = mix.params;
        params.block[0] = BLOCK / 2;
        CHECK((changes && cuGraphExecKernelNodeSetParams_v2(instance, nodes[0], &params)) ||
              (drops && cuGraphNodeSetEnabled(instance, nodes[1], 0, 0)) || cuGraphLaunch(instance, NULL));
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
    mix_launch(&mix, 0);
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

static bool print_allocated_size(void)
{
    uint64_t address;
    size_t bytes;

    CHECK(cuMemAlloc_v2(&address, 256) || cuMemGetAddressRange_v2(&address, &bytes, address));
    return printf("%zu\n", bytes) > 0;
}

static bool run(const char *scenario)
{
    CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    return !strcmp(scenario, "twice")      ? run_twice()
           : !strcmp(scenario, "reset")    ? run_reset()
           : !strcmp(scenario, "pool")     ? run_pool()
           : !strcmp(scenario, "threads")  ? run_threads()
           : !strcmp(scenario, "graph")    ? run_graph()
           : !strcmp(scenario, "pointers") ? run_pointers()
           : !strcmp(scenario, "variable") ? run_variable()
           : !strcmp(scenario, "size")     ? print_allocated_size()
           : !strcmp(scenario, "unstable") ? run_unstable()
                                           : run_steps(!strcmp(scenario, "library"));
}

int main(int argc, char **argv)
{
    int status = 0;

    CHECK(argc < 3);
    path = argv[1];
    broken = argc > 3 ? argv[3] : "";
    pid_t child = strcmp(argv[2], "children") ? -1 : fork();
    bool right = run(argv[2]);
    if (child == 0)
        _exit(!right);
    right &= child < 0 || (waitpid(child, &status, 0) == child && !status);
    printf("%s %s\n", argv[2], right ? "right" : "WRONG");
    return !right;
}
