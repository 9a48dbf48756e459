#include "workflows/init/attempt.h"

enum { COMMON_BLOCKS = 8, SCALES_OF_A_POWER = 2 };

const char *const attempt_block_macros[] = {"block_size_x", "block_size_y", "block_size_z"};

/* By the dimensions of the thread index that the kernel reads. */
static const Dim3 common_blocks[][COMMON_BLOCKS] = {
    {{1, 1, 1}},
    {{256, 1, 1}, {128, 1, 1}, {64, 1, 1}, {32, 1, 1}, {512, 1, 1}, {1024, 1, 1}, {16, 1, 1}},
    {{16, 16, 1}, {32, 32, 1}, {32, 8, 1}, {8, 8, 1}, {32, 16, 1}, {32, 4, 1}, {256, 1, 1}, {4, 4, 1}},
    {{8, 8, 4}, {8, 8, 8}, {4, 4, 4}, {16, 16, 1}, {32, 4, 1}, {32, 32, 1}, {256, 1, 1}},
};

/* Large enough to time, and small enough to simulate. The last are for sizes that are compiled in. */
static const Scale scales[] = {{65536, 1024, "n"},      {65536, 1024, "8 * n"}, {1024, 64, "n * n"},
                               {1024, 64, "8 * n * n"}, {128, 32, "n ** 3"},    {128, 32, "8 * n ** 3"},
                               {32, 16, "n ** 4"},      {32, 32, "2 ** 20"},    {32, 32, "2 ** 24"}};

static bool choose_block(const Examined *examined, const ExaminedKernel *kernel, size_t index, Attempt *attempt)
{
    const Dim3 *common = common_blocks[kernel->block_dimensions];
    /* A file's macros and launches may be meant for other kernels or sizes, so the common blocks follow. */
    Attempt all[3 + COMMON_BLOCKS] = {
        {.block = kernel->block_dimensions ? kernel->launched_block : (Dim3){0}},
        {.block = examined_macro(examined, attempt_block_macros[0]) ? common[0] : (Dim3){0}, .by_macros = true},
        {.block = kernel->block_dimensions == 1 ? kernel->max_block : (Dim3){0}}};
    Dim3 only = kernel->required_block.x ? kernel->required_block : kernel->max_block;
    size_t fitting = 0;

    for (size_t i = 0; i < COMMON_BLOCKS; i++)
        all[COUNT_OF(all) - COMMON_BLOCKS + i].block = common[i];
    for (size_t i = 0; i < COUNT_OF(all) && !kernel->required_block.x; i++) {
        *attempt = all[i];
        if (all[i].block.x && (!only.x || dim3_count(all[i].block) <= dim3_count(only)) && fitting++ == index)
            return true;
    }
    *attempt = (Attempt){.block = only};
    return !fitting && !index;
}

bool attempt_make(const Examined *examined, const ExaminedKernel *kernel, size_t block, size_t scale, Attempt *attempt)
{
    size_t power = MAX(kernel->dimensions, MIN(kernel->texture_dimensions, 2));

    scale += (power - 1) * SCALES_OF_A_POWER;
    if (scale >= COUNT_OF(scales) || !choose_block(examined, kernel, block, attempt))
        return false;
    attempt->scale = scales[scale];
    return true;
}
