// The sum of an array. A thread adds up ITEMS values, a block apart or, with ADJACENT, side by side.
// METHOD says how the threads' sums reach the total.
enum { TREE, SHUFFLES, WARP_ATOMICS, SHARED_ATOMICS };

__device__ float warp_sum(float value)
{
    for (int step = 16; step > 0; step /= 2)
        value += __shfl_down_sync(0xffffffff, value, step);
    return value;
}

extern "C" __global__ void __launch_bounds__(BLOCK) reduce(float *total, const float *in, int n)
{
    __shared__ float sums[BLOCK];
    const int t = threadIdx.x, first = blockIdx.x * BLOCK * ITEMS;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int at = first + (ADJACENT ? t * ITEMS + i : i * BLOCK + t);
        if (at < n)
            sum += in[at];
    }
    if (METHOD == TREE) {
        sums[t] = sum;
        __syncthreads();
        for (int step = BLOCK / 2; step > 0; step /= 2) {
            if (t < step)
                sums[t] += sums[t + step];
            __syncthreads();
        }
        if (t == 0)
            atomicAdd(total, sums[0]);
    } else if (METHOD == SHUFFLES) {
        sum = warp_sum(sum);
        if (t % 32 == 0)
            sums[t / 32] = sum;
        __syncthreads();
        if (t < 32)
            sum = warp_sum(t < BLOCK / 32 ? sums[t] : 0);
        if (t == 0)
            atomicAdd(total, sum);
    } else if (METHOD == WARP_ATOMICS) {
        sum = warp_sum(sum);
        if (t % 32 == 0)
            atomicAdd(total, sum);
    } else {
        if (t == 0)
            sums[0] = 0;
        __syncthreads();
        sum = warp_sum(sum);
        if (t % 32 == 0)
            atomicAdd(sums, sum);
        __syncthreads();
        if (t == 0)
            atomicAdd(total, sums[0]);
    }
}
