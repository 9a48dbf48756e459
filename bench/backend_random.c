/* Tests the backend against random kernels.
 *
 *   backend_random COUNT [FIRST]     compares optimised with unoptimised on the simulator; stops at the fifth failure
 *   backend_random --show SEED       prints one kernel, the remarks, and the optimised kernel
 *   backend_random --suite COUNT [FIRST]   writes the kernels and random.yaml to this folder, for `kfarm run` */
#include "common/base/text.h"
#include "tests/compiler/random/random_kernel.h"

#include <stdio.h>

enum { MAX_FAILURES = 5 };

static const char suite_head[] = "suite: random\ndefaults:\n  entry: random\n  globals:\n"
                                 "    - {name: fixed, frozen: true}\n    - {name: route, frozen: true}\n"
                                 "    - {name: loose, type: u32, count: 8, fill: \"randint(0, 8)\"}\ncases:\n";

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

/* A kernel that waits for its whole grid gets, on a GPU, as many blocks as are sure to be resident. */
static void write_case(Arena *arena, FILE *suite, unsigned seed, const RandomKernel *kernel)
{
    fprintf(suite, "  - name: seed%u\n    source: seed%u.ptx\n    block: [%u, %u, %u]\n", seed, seed, kernel->block.x,
            kernel->block.y, kernel->block.z);
    fprintf(suite, "    grid: [blocks, %u, %u]\n", kernel->grid.y, kernel->grid.z);
    fprintf(suite, "    sizes: {blocks: {sim: %u, gpu: %u%s}, threads: blocks * %u}\n", kernel->grid.x,
            kernel->resident_blocks ? kernel->resident_blocks : kernel->grid.x,
            kernel->resident_blocks ? " * sm_count" : "",
            (unsigned)dim3_count(kernel->block) * kernel->grid.y * kernel->grid.z);
    if (random_kernel_has(kernel, FEATURE_COOPERATIVE))
        fputs("    cooperative: true\n", suite);
    fputs("    passes:\n", suite);
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        fprintf(suite, "      %s: %s\n", pass_names[pass], pass_mode_name(arena, pass, kernel->passes.mode[pass]));
    fprintf(suite,
            "    args:\n"
            "      - {name: out, type: u32, count: %d * threads, output: true}\n"
            "      - {name: in, type: u32, count: %d * threads, fill: random_bits}\n"
            "      - {name: rows, type: u32, count: %d * threads, fill: random_bits, output: true}\n"
            "      - {name: total, type: u32, count: 1, output: true}\n"
            "      - {name: n, type: u32, value: %u}\n"
            "      - {name: k, type: u32, value: %u}\n"
            "      - name: pointers\n        count: 1\n        fields:\n"
            "          - {name: spare, type: u32, count: %d * threads, pointer: true, fill: iota, output: true}\n"
            "          - {name: again, type: u32, same_as: %s}\n",
            ROW_WORDS, IN_ROW_WORDS, ROW_WORDS, kernel->n, kernel->k, ROW_WORDS,
            random_kernel_has(kernel, FEATURE_POINTERS) ? "rows" : "pointers.spare");
}

static int write_suite(unsigned first, unsigned count)
{
    FILE *suite = fopen("random.yaml", "w");
    bool ok = suite && fputs(suite_head, suite) >= 0;

    for (unsigned seed = first; ok && seed < first + count; seed++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel(arena, seed);
        FILE *source = fopen(arena_printf(arena, "seed%u.ptx", seed), "w");

        ok = source && fputs(kernel.ptx, source) >= 0;
        ok = source && fclose(source) == 0 && ok;
        write_case(arena, suite, seed, &kernel);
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
    if ((argc == 3 || argc == 4) && text_equal(argv[1], "--suite"))
        return write_suite(argc == 4 ? count_from(argv[3]) : 0, count_from(argv[2]));
    if ((argc == 2 || argc == 3) && count_from(argv[1]))
        return compare(argc == 3 ? count_from(argv[2]) : 0, count_from(argv[1]));
    fputs("usage: backend_random COUNT [FIRST] | --show SEED | --suite COUNT [FIRST]\n", stderr);
    return 2;
}
