// Counts bytes into 256 bins. A thread takes ITEMS words. The block counts in COPIES tables in shared memory.
extern "C" __global__ void __launch_bounds__(BLOCK) histogram(unsigned *bins, const unsigned *in, int n)
{
    constexpr int unroll = UNROLL;
    __shared__ unsigned counts[COPIES][256];
    unsigned *own = counts[threadIdx.x / 32 % COPIES];
    for (int i = threadIdx.x; i < COPIES * 256; i += BLOCK)
        counts[i / 256][i % 256] = 0;
    __syncthreads();
#pragma unroll unroll
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) {
        const unsigned word = in[i];
        for (int shift = 0; shift < 32; shift += 8)
            atomicAdd(own + (word >> shift & 255), 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += BLOCK) {
        unsigned sum = 0;
        for (int table = 0; table < COPIES; table++)
            sum += counts[table][bin];
        atomicAdd(bins + bin, sum);
    }
}
