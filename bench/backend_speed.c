/* Times the backend's own work against one run of ptxas on the same PTX.
 *
 *   backend_speed [FILE.ptx...]
 *
 * Without files it makes random kernels of about 1,500 and 58,000 instructions. Every pass is forced on. The backend
 * is given no ptxas to consult, so it does its own estimating too. Times are processor time, and the
 * memory is this process's peak so far. */
#include "common/base/file.h"
#include "compiler/ptx/ptx.h"
#include "compiler/toolchain/ptxas.h"
#include "compiler/toolchain/toolchain.h"
#include "tests/compiler/random/random_kernel.h"

#include <stdio.h>
#include <sys/resource.h>

enum { SEEDS = 3, SMALL_INSTRS = 1500, LARGE_INSTRS = 58000, MOST_TRIES = 40, MAX_PTX_BYTES = 1 << 28 };

static long peak_megabytes(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static double cpu_seconds(int whose)
{
    struct rusage usage;

    getrusage(whose, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static size_t count_instrs(const BackendRequest *request, Error *err)
{
    Arena *arena = arena_new();
    const PtxModule *module = ptx_parse(arena, request->path, request->ptx, err);
    size_t count = 0;

    for (size_t i = 0; module && i < module->functions.count; i++)
        count += module->functions.items[i]->instrs.count;
    arena_free(arena);
    return count;
}

/* Settles every doubt about fusing at once, so that the passes run and ptxas's time stays out of the backend's. */
static bool identify_as_same(void *context, const char *ptx, const char *entry, Hash *code)
{
    (void)context;
    (void)ptx;
    *code = hash_string(entry);
    return true;
}

static bool compare(Arena *arena, const Ptxas *ptxas, BackendRequest request, Error *err)
{
    size_t instrs = count_instrs(&request, err);
    BackendOutput output;
    Text cubin = {0};
    const char *log;

    request.sm = arch_number(ptxas->arch);
    request.contract = true;
    request.vendor.identify = identify_as_same;
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        request.passes.mode[pass] = PASS_ON;

    double own = -cpu_seconds(RUSAGE_SELF), vendor = -cpu_seconds(RUSAGE_CHILDREN);
    bool ok = backend_compile(arena, &request, &output, err);
    own += cpu_seconds(RUSAGE_SELF);
    ok = ok && ptxas_assemble(arena, ptxas, request.ptx, &cubin, &log, err);
    vendor += cpu_seconds(RUSAGE_CHILDREN);
    if (ok)
        printf("%-28s %12zu %12.1f %12.1f %8.2f %8ld%s\n", request.path, instrs, 1e3 * own, 1e3 * vendor, own / vendor,
               peak_megabytes(), text_equal(output.ptx, request.ptx) ? "  left as it came" : "");
    fflush(stdout);
    text_free(&cubin);
    return ok;
}

/* How long the generator's statements are varies, so their number is corrected until the size is within 2%. */
static BackendRequest random_request(Arena *arena, unsigned seed, size_t wanted, Error *err)
{
    size_t statements = wanted / 15, instrs = 0;

    for (int try = 0; try < MOST_TRIES && 50 * (MAX(instrs, wanted) - MIN(instrs, wanted)) > wanted; try++) {
        Arena *scratch = arena_new();

        statements = instrs ? statements * wanted / instrs + try % 2 : statements;

        RandomKernel trial = random_kernel_sized(scratch, seed, (unsigned)statements);
        BackendRequest request = random_kernel_request(scratch, &trial);
        instrs = count_instrs(&request, err);
        arena_free(scratch);
    }

    RandomKernel *kernel = ARENA_NEW(arena, RandomKernel);
    *kernel = random_kernel_sized(arena, seed, (unsigned)statements);
    return random_kernel_request(arena, kernel);
}

static bool compare_random(const Ptxas *ptxas, Error *err)
{
    bool ok = true;

    for (unsigned i = 0; ok && i < 2 * SEEDS; i++) {
        Arena *arena = arena_new();
        unsigned seed = 1 + i % SEEDS;
        BackendRequest request = random_request(arena, seed, i < SEEDS ? SMALL_INSTRS : LARGE_INSTRS, err);

        request.path = arena_printf(arena, "random, seed %u", seed);
        ok = compare(arena, ptxas, request, err);
        arena_free(arena);
    }
    return ok;
}

static bool compare_file(Arena *arena, const Ptxas *ptxas, const char *path, Error *err)
{
    Text text = {0};
    bool ok = file_read(path, MAX_PTX_BYTES, &text, err);
    const char *ptx = text_finish(&text, arena);

    return ok && compare(arena, ptxas, (BackendRequest){.path = path, .ptx = ptx}, err);
}

int main(int argc, char **argv)
{
    Arena *arena = arena_new();
    Toolchain toolchain;
    Error err;
    const char *scratch = folder_make_temporary(arena, &err);
    bool ok = scratch && toolchain_open(arena, NULL, NULL, &toolchain, &err) &&
              (toolchain.ptxas || error_system(&err, "this benchmark needs ptxas"));

    if (ok) {
        Ptxas ptxas = {.ptxas = toolchain.ptxas, .arch = "sm_90", .scratch = scratch};

        printf("%-28s %12s %12s %12s %8s %8s\n", "kernel", "instructions", "backend ms", "ptxas ms", "ratio",
               "peak MB");
        ok = argc > 1 || compare_random(&ptxas, &err);
        for (int i = 1; ok && i < argc; i++)
            ok = compare_file(arena, &ptxas, argv[i], &err);
    }
    if (!ok)
        fprintf(stderr, "%s\n", err.text);
    if (scratch)
        folder_remove(scratch);
    arena_free(arena);
    return ok ? 0 : ERROR_SYSTEM;
}
