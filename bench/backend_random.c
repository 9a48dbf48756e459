/* Tests the backend against random kernels.
 *
 *   backend_random COUNT [FIRST]     compares optimised with unoptimised on the simulator; stops at the fifth failure
 *   backend_random --show SEED       prints one kernel, the remarks, and the optimised kernel
 *   backend_random --suite COUNT     writes the kernels and random.yaml to this folder, for `kfarm run` on a GPU */
#include "common/base/text.h"
#include "tests/compiler/random/random_kernel.h"

#include <stdio.h>

enum { MAX_FAILURES = 5 };

static int compare(unsigned first, unsigned count)
{
    Tally tally = {0};
    unsigned failures = 0;

    for (unsigned seed = first; seed < first + count && failures < MAX_FAILURES; seed++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel(arena, seed);
        BackendOutput output;
        const char *problem = random_kernel_compare(arena, &kernel, &tally, &output);

        if (problem)
            printf("seed %u: %s\n", seed, problem);
        fflush(stdout);
        failures += problem != NULL;
        arena_free(arena);
    }
    printf("%u kernels, %u failures\n", tally.kernels, failures);
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        printf("%-16s fired on %4.1f%%\n", pass_names[pass], 100.0 * tally.fired[pass] / MAX(tally.kernels, 1));
    return failures > 0;
}

static int show(unsigned seed)
{
    Arena *arena = arena_new();
    RandomKernel kernel = random_kernel(arena, seed);
    BackendOutput output = {.ptx = "", .dump = ""};
    const char *problem = random_kernel_compare(arena, &kernel, &(Tally){0}, &output);

    printf("%s\n", kernel.ptx);
    VEC_FOR_EACH (remark, output.remarks)
        printf("// %s\n", *remark);
    printf("%s%s// %s\n", output.dump, output.ptx, problem ? problem : "the same results");
    arena_free(arena);
    return problem != NULL;
}

static void write_case(FILE *suite, unsigned seed, const RandomKernel *kernel)
{
    unsigned threads = (unsigned)(dim3_count(kernel->grid) * dim3_count(kernel->block));

    fprintf(suite, "  - name: seed%u\n    source: seed%u.ptx\n    entry: random\n    flags: [--fmad=%s]\n", seed, seed,
            kernel->contract ? "true" : "false");
    fprintf(suite, "    grid: %u\n    block: [%u, %u, %u]\n    passes:\n", kernel->grid.x, kernel->block.x,
            kernel->block.y, kernel->block.z);
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        fprintf(suite, "      %s: %s\n", pass_names[pass], pass_mode_name(pass, kernel->passes.mode[pass]));
    fprintf(suite,
            "    args:\n"
            "      - {name: out, type: u32, count: %u, output: true}\n"
            "      - {name: in, type: u32, count: %u, fill: random_bits}\n"
            "      - {name: rows, type: u32, count: %u, fill: random_bits, output: true}\n"
            "      - {name: total, type: u32, count: 1, output: true}\n"
            "      - {name: n, type: u32, value: %u}\n"
            "      - {name: k, type: u32, value: %u}\n",
            threads * ROW_WORDS, threads * IN_ROW_WORDS, threads * ROW_WORDS, kernel->n, kernel->k);
}

static int write_suite(unsigned count)
{
    FILE *suite = fopen("random.yaml", "w");
    bool ok =
        suite && fputs("suite: random\ndefaults:\n  globals: [{name: fixed, frozen: true}]\ncases:\n", suite) >= 0;

    for (unsigned seed = 0; ok && seed < count; seed++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel(arena, seed);
        FILE *source = fopen(arena_printf(arena, "seed%u.ptx", seed), "w");

        ok = source && fputs(kernel.ptx, source) >= 0;
        ok = source && fclose(source) == 0 && ok;
        write_case(suite, seed, &kernel);
        arena_free(arena);
    }
    if (!suite || fclose(suite) != 0 || !ok) {
        perror("cannot write the suite");
        return 3;
    }
    return 0;
}

static unsigned count_from(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc == 3 && text_equal(argv[1], "--show"))
        return show(count_from(argv[2]));
    if (argc == 3 && text_equal(argv[1], "--suite"))
        return write_suite(count_from(argv[2]));
    if ((argc == 2 || argc == 3) && count_from(argv[1]))
        return compare(argc == 3 ? count_from(argv[2]) : 0, count_from(argv[1]));
    fputs("usage: backend_random COUNT [FIRST] | --show SEED | --suite COUNT\n", stderr);
    return 2;
}
