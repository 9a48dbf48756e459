/* Random kernels give the same bits with and without the backend. bench/backend_random runs many more. */
#include "tests/compiler/random/random_kernel.h"
#include "tests/unit.h"

#include <stdlib.h>

enum { KERNELS = 200, DAMAGED_KERNELS = 300 };

TEST(the_passes_fire_and_change_no_result)
{
    Tally tally = {0};

    for (unsigned seed = 0; seed < KERNELS; seed++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel(arena, seed);
        BackendOutput output;
        const char *problem = random_kernel_compare(arena, &kernel, &tally, &output);

        if (problem)
            fail_msg("seed %u: %s; `build/bench/backend_random --show %u` prints the kernel", seed, problem, seed);
        arena_free(arena);
    }
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        if (tally.fired[pass] < KERNELS / 20)
            fail_msg("%s fired on only %u kernels", pass_names[pass], tally.fired[pass]);
}

static const char *find_word(const char *body, unsigned *seed, char after)
{
    const char *at = strchr(body + (size_t)rand_r(seed) % strlen(body), after);

    return at ? at + 1 : body;
}

/* Puts one opcode, operand or suffix of the kernel's body in the place of another. */
static const char *swap_word(Arena *arena, const char *text, unsigned *seed)
{
    char after = "\n ."[rand_r(seed) % 3];
    const char *body = strstr(text, "ld.param.u32 %n"), *ends = after == '.' ? " ." : " ,;\n";
    const char *to = body ? find_word(body + 16, seed, after) : text,
               *from = body ? find_word(body, seed, after) : text;

    return arena_printf(arena, "%.*s%.*s%s", (int)(to - text), text, (int)strcspn(from, ends), from,
                        to + strcspn(to, ends));
}

/* The backend may be handed any text that parses. Whatever it makes of nonsense, it must come back. */
TEST(kernels_with_swapped_words_do_no_harm)
{
    unsigned seed = 1, parsed = 0;

    for (unsigned trial = 0; trial < DAMAGED_KERNELS; trial++) {
        Arena *arena = arena_new();
        RandomKernel kernel = random_kernel_sized(arena, trial, 8);
        BackendRequest request = random_kernel_request(arena, &kernel);
        Error err;

        for (int swaps = 0; swaps < 3; swaps++)
            request.ptx = swap_word(arena, request.ptx, &seed);
        request.explain = true;
        parsed += backend_compile(arena, &request, &(BackendOutput){0}, &err) &&
                  backend_estimate(&request, &(Resources){0}, &err);
        arena_free(arena);
    }
    assert_true(parsed > DAMAGED_KERNELS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_passes_fire_and_change_no_result),
        cmocka_unit_test(kernels_with_swapped_words_do_no_harm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
