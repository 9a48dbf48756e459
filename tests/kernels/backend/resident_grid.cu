// Both kernels need all their blocks resident at once. As nvcc builds them, 16 blocks of 128 fit a multiprocessor.
#include <cooperative_groups.h>

__device__ unsigned arrived;

__device__ __forceinline__ unsigned tally(const unsigned *in, int n)
{
    unsigned bins[64] = {}, sum = 0;
    for (int i = 0; i < n; i++) bins[in[threadIdx.x + i] % 64] += i;
    for (int i = 0; i < n; i++) sum += bins[in[i] % 64];
    return sum;
}

// A barrier of the program's own. It gives up after `patience` polls, and counts that in out[128].
extern "C" __global__ void own_grid_barrier(unsigned *out, const unsigned *in, int n, int patience)
{
    unsigned sum = tally(in, n);

    if (threadIdx.x == 0) {
        atomicAdd(&arrived, 1);
        while (*(volatile unsigned *)&arrived < gridDim.x && --patience) {}
        if (!patience) atomicExch(&out[128], 1);
    }
    __syncthreads();
    if (blockIdx.x == 0) out[threadIdx.x] = sum;
}

__device__ __noinline__ void meet() { cooperative_groups::this_grid().sync(); }

extern "C" __global__ void grid_sync_in_callee(unsigned *out, const unsigned *in, int n)
{
    unsigned sum = tally(in, n);

    if (blockIdx.x == 1) out[threadIdx.x] = sum;
    meet();
    if (blockIdx.x == 0) out[128 + threadIdx.x] = out[threadIdx.x];
}

__device__ __noinline__ unsigned peek() { return atomicAdd(&arrived, 0); }

// The loop is the kernel's, and the load the callee's.
extern "C" __global__ void poll_in_callee(unsigned *out, const unsigned *in, int n, int patience)
{
    unsigned sum = tally(in, n);

    if (threadIdx.x == 0) {
        atomicAdd(&arrived, 1);
        while (peek() < gridDim.x && --patience) {}
        if (!patience) atomicExch(&out[128], 1);
    }
    __syncthreads();
    if (blockIdx.x == 0) out[threadIdx.x] = sum;
}

// It waits for nobody, but a cooperative launch of it fails unless all blocks fit.
extern "C" __global__ void only_launched_so(unsigned *out, const unsigned *in, int n)
{
    unsigned sum = tally(in, n);

    if (blockIdx.x == 0) out[threadIdx.x] = sum;
}
