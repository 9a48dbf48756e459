// Two warps run the same two stages, and the second stays one barrier behind the first. So each array has one user at
// a time, and both arrays are in use at once.
extern "C" __global__ void staggered_warps(unsigned *out, const unsigned *in)
{
    __shared__ unsigned first[4096], second[4096];
    unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = 0;

    if (warp == 1) __barrier_sync(0);

    for (int i = lane; i < 4096; i += 32) first[i] = in[i] + warp;
    __syncwarp();
    for (int i = 0; i < 64; i++) sum += first[(lane * 131 + i * 37) % 4096];
    __barrier_sync(0);

    for (int i = lane; i < 4096; i += 32) second[i] = in[i] * 3;
    __syncwarp();
    for (int i = 0; i < 64; i++) sum ^= second[(lane * 17 + i * 301) % 4096];

    if (warp == 0) __barrier_sync(0);
    out[blockIdx.x * 64 + threadIdx.x] = sum;
}

__device__ __noinline__ void pause_if(bool pauses)
{
    if (pauses) __barrier_sync(0);
}

// The same, with the extra barrier in a callee.
extern "C" __global__ void staggered_by_callee(unsigned *out, const unsigned *in)
{
    __shared__ unsigned first[4096], second[4096];
    unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = 0;

    pause_if(warp == 1);
    for (int i = lane; i < 4096; i += 32) first[i] = in[i] + warp;
    __syncwarp();
    for (int i = 0; i < 64; i++) sum += first[(lane * 131 + i * 37) % 4096];
    __barrier_sync(0);

    for (int i = lane; i < 4096; i += 32) second[i] = in[i] * 3;
    __syncwarp();
    for (int i = 0; i < 64; i++) sum ^= second[(lane * 17 + i * 301) % 4096];
    pause_if(warp == 0);
    out[blockIdx.x * 64 + threadIdx.x] = sum;
}
