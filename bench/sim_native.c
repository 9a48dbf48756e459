/* The baselines of bench/sim_speed.py: the host's clock, and three seed kernels as plain C.
 * `sim_native clock` prints cycles a second, and `sim_native KERNEL SIZE` the seconds that the kernel takes. */
#include "common/base/hash.h"
#include "common/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WIDTH = 4096, RADIUS = 2, COLUMNS = 32, ROWS = 64, BINS = 16 };

/* The sizes come at run time, as they do to the kernels. */
static volatile int width = WIDTH, radius = RADIUS, columns = COLUMNS, rows = ROWS;

/* Other work on the host must not flatter the simulator, whose own time is by the wall clock. */
static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* A chain of dependent adds takes one cycle for each. */
static double cycles_per_second(void)
{
    enum { ROUNDS = 10000000, ADDS = 32 };
    uint64_t sum = 1, step = (uint64_t)width;
    double start = processor_seconds();

    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 32
        for (int i = 0; i < ADDS; i++) {
            sum += step;
            __asm__ volatile("" : "+r"(sum));
        }
    }
    return (double)ROUNDS * ADDS / (processor_seconds() - start);
}

static void conv2d(float *out, const float *in, int height)
{
    int w = width, r = radius, span = 2 * r + 1;

    for (int y = 0; y < height; y++) {
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int j = 0; j < span; j++)
                for (int i = 0; i < span; i++)
                    sum +=
                        in[j * span + i] * in[MIN(MAX(y + j - r, 0), height - 1) * w + MIN(MAX(x + i - r, 0), w - 1)];
            out[y * w + x] = sum;
        }
    }
}

static void rowdot(float *out, const float *in, int count)
{
    int n = columns;

    for (int row = 0; row < count; row++) {
        float sum = 0;
        for (int c = 0; c < n; c++)
            sum += in[row * n + c] * in[c];
        out[row] = sum;
    }
}

static void dyn_hist16(float *out, const float *in, int count)
{
    int n = rows;

    for (int column = 0; column < count; column++) {
        unsigned bins[BINS] = {0}, sample, fullest = 0, energy = 0;
        for (int r = 0; r < n; r++) {
            memcpy(&sample, &in[r * count + column], sizeof sample);
            bins[sample % BINS]++;
        }
        for (unsigned b = 0; b < BINS; b++) {
            energy += bins[b] * bins[b];
            fullest = bins[b] > bins[fullest] ? b : fullest;
        }
        out[column] = (float)(fullest + energy);
    }
}

static const struct {
    const char *name;
    void (*run)(float *out, const float *in, int size);
    size_t words; /* of input, for each unit of the size */
} kernels[] = {{"conv2d", conv2d, WIDTH}, {"rowdot", rowdot, COLUMNS}, {"dyn_hist16", dyn_hist16, ROWS}};

static double time_kernel(size_t kernel, int size)
{
    size_t words = kernels[kernel].words * (size_t)size;
    float *in = memory_new(words, sizeof(float)), *out = memory_new(words, sizeof(float));

    for (size_t i = 0; i < words; i++)
        in[i] = out[i] = (float)(hash_mix(i) >> 40) * 0x1p-24F;

    double start = processor_seconds();
    kernels[kernel].run(out, in, size);
    double seconds = processor_seconds() - start;
    free(in);
    free(out);
    return seconds;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "clock") == 0)
        return printf("%.0f\n", cycles_per_second()) < 0;
    for (size_t i = 0; argc == 3 && i < COUNT_OF(kernels); i++)
        if (strcmp(argv[1], kernels[i].name) == 0)
            return printf("%f\n", time_kernel(i, (int)strtol(argv[2], NULL, 10))) < 0;
    fprintf(stderr, "usage: %s clock | conv2d HEIGHT | rowdot ROWS | dyn_hist16 COLUMNS\n", argv[0]);
    return 2;
}
