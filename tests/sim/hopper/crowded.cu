// A product of 64 x 64 halves that is repeated, with one group in flight, amid work for each pass of the backend.
// Its tiles are swizzled by hand, so they count on an alignment that the source does not declare.
#include "wgmma.cuh"

#define RUN(...) asm volatile(__VA_ARGS__ : "memory")

extern __shared__ uint4 tiles[];

__device__ inline void load_tiles(const uint4 *a, const uint4 *b)
{
    for (int i = threadIdx.x % 128; i < 512; i += 128) {
        tiles[i ^ i / 8 % 8] = a[i];
        tiles[512 + (i ^ i / 8 % 8)] = b[i];
    }
    RUN("fence.proxy.async;" ::);
    RUN("bar.sync 1, 128;" ::);
}

__device__ inline void start_round(float (&d)[32])
{
    begin_products();
#pragma unroll
    for (int step = 0; step < 128; step += 32)
        multiply(d, shared_address(tiles) + step, shared_address(tiles + 512) + step);
    RUN("wgmma.commit_group.sync.aligned;" ::);
}

template <int COLD, int BINS> __device__ inline void work(float *c, unsigned *x, const uint4 *a, const uint4 *b, int rounds)
{
    unsigned t = threadIdx.x % 128, cold[COLD], bins[BINS] = {};
    float d[32] = {};

    load_tiles(a, b);
#pragma unroll
    for (int i = 0; i < COLD; i++)
        cold[i] = x[128 * i + t];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        start_round(d);
        bins[(cold[0] >> round) % BINS] += round;
        RUN("wgmma.wait_group.sync.aligned 1;" ::);
    }
    RUN("wgmma.wait_group.sync.aligned 0;" ::);
#pragma unroll
    for (int i = 0; i < 32; i++)
        asm volatile("" : "+f"(d[i])::"memory");
#pragma unroll
    for (int i = 0; i < 32; i++)
        d[i] *= rounds;
    store_tile(c, 64, d);
#pragma unroll
    for (int i = 0; i < COLD; i++)
        x[128 * i + t] = cold[i] * cold[COLD - 1 - i] + bins[cold[1] % BINS];
}

#define ARGS float *c, unsigned *x, const uint4 *a, const uint4 *b, int rounds

extern "C" __global__ void few_bins(ARGS) { work<2, 4>(c, x, a, b, rounds); }
extern "C" __global__ void many_bins(ARGS) { work<2, 41>(c, x, a, b, rounds); }
extern "C" __global__ void __maxnreg__(72) spilling(ARGS) { work<49, 1>(c, x, a, b, rounds); }

// The second warpgroup gives its registers to the first. Without launch bounds, ptxas ignores that.
__device__ inline void trade(ARGS)
{
    if (threadIdx.x >= 128) {
        RUN("setmaxnreg.dec.sync.aligned.u32 40;" ::);
    } else {
        RUN("setmaxnreg.inc.sync.aligned.u32 216;" ::);
        work<120, 4>(c, x, a, b, rounds);
    }
}

extern "C" __global__ void __launch_bounds__(256, 2) trading(ARGS) { trade(c, x, a, b, rounds); }
extern "C" __global__ void unbounded(ARGS) { trade(c, x, a, b, rounds); }
