// Correct kernels that a new launch could get wrong.
extern "C" __global__ void early_exit(int *out, const int *in, int n) {
    __shared__ int tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    tile[threadIdx.x] = in[i];
    __syncthreads();
    if (in[i] % 3 == 0) {
        out[i] = -1;
        return;
    }
    int below = tile[threadIdx.x / 2];
    __syncthreads();
    out[i] = below;
}

extern "C" __global__ void partial_block(int *out, const int *in, int n) {
    __shared__ int tile[50];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (i < n) out[i] = tile[49 - threadIdx.x];
}

// `in` is `out`.
extern "C" __global__ void aliased(int *out, const int *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = in[i] + 1;
    out[i] += in[i];
}

extern "C" __global__ void atomics(int *out, const int *in, int n) {
    atomicAdd(out, 1);
    if (threadIdx.x < n) atomicAdd(out + 1 + (in[threadIdx.x] & 7), blockIdx.x);
}

extern "C" __global__ void private_array(int *out, const int *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, counts[40] = {};
    if (i >= n) return;
    for (int j = 0; j <= i % 5; j++) counts[in[j * 7 + i % 9] % 40] += j + 1;
    out[i] = counts[in[i % 9] % 40] + (int)(1000 * sin((double)in[i] * 1e7));
}

extern "C" __global__ void shuffles(int *out, const int *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = i < n ? in[i] : 0;
    for (int offset = 1; offset < 32; offset *= 2) sum += __shfl_up_sync(0xffffffff, sum, offset);
    unsigned odd = __ballot_sync(0xffffffff, sum & 1);
    if (i < n) out[i] = sum ^ odd;
}

extern "C" __global__ void last_warp(int *out, const int *in, int n) {
    __shared__ int tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    for (int half = 32; half > 0; half /= 2) {
        int sum = tile[threadIdx.x] + tile[threadIdx.x + half];
        __syncwarp();
        tile[threadIdx.x] = sum;
        __syncwarp();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = tile[0];
}

// Each block has its own number of barriers, and one more at the end.
extern "C" __global__ void uneven_blocks(int *out, const int *in, int) {
    __shared__ int tile[64];
    int value = in[threadIdx.x];
#pragma unroll 1
    for (int trip = 0; trip <= blockIdx.x; trip++) {
        tile[threadIdx.x] = value;
        __syncthreads();
        value += tile[63 - threadIdx.x];
        __syncthreads();
    }
    tile[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = tile[5];
}

extern "C" __global__ void warp_synchronous(int *out, const int *in, int) {
    __shared__ volatile int tile[64];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    if (threadIdx.x == 0) out[blockIdx.x] = tile[31];
}

extern "C" __global__ void warp_synchronous_global(int *out, const int *in, int) {
    volatile int *tile = out + blockIdx.x * 32;
    if (threadIdx.x >= 32) return;
    tile[threadIdx.x] = in[threadIdx.x];
    for (int half = 16; half > 0; half /= 2)
        if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
}

// A warp is two rows of the block.
extern "C" __global__ void first_warp_of_rows(int *out, const int *in, int) {
    int thread = threadIdx.y * blockDim.x + threadIdx.x;
    if (thread < 32) out[blockIdx.x * 32 + thread] = __shfl_xor_sync(0xffffffff, in[blockIdx.x + thread], 17);
}

// Neither loop waits for another thread, though atomics steer both.
extern "C" __global__ void swaps(int *out, const int *in, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 2 * n; i += gridDim.x * blockDim.x) {
        int value = in[i / 2], found = 0, expected;
        if (atomicCAS(&out[1 + value % 100], 0, 1) != 0) continue;
        do {
            expected = found;
            found = atomicCAS(out, expected, expected + value % 100);
        } while (found != expected);
    }
}

// The last two products are quotients only for smaller numbers than these.
extern "C" __global__ void literal_divisors(int *out, const int *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned u = in[i] * 2654435761u >> 1;
    int s = u + i & 0x7fffffff, negative = in[i] - 500;
    out[i] = s / 3 ^ s % 7 << 3 ^ s / 96 ^ s % 1000003 ^ u / 7 ^ u % 34 << 9 ^ u / 641 ^ negative / 7 ^ negative % 12 << 5 ^
             (size_t)u * 0xAAAB >> 17 ^ __umulhi(u, 0x24924925) * 5;
}

template <typename Index> __device__ void to_columns(int *out, const int *in) {
    Index i = blockIdx.x * (Index)blockDim.x + threadIdx.x;
    out[i % 56 * 64 + i / 56] = in[i];
}

extern "C" __global__ void columns_int(int *out, const int *in, int) { to_columns<int>(out, in); }
extern "C" __global__ void columns_unsigned(int *out, const int *in, int) { to_columns<unsigned>(out, in); }
extern "C" __global__ void columns_size_t(int *out, const int *in, int) { to_columns<size_t>(out, in); }

extern "C" __global__ void grid_wait(int *out, const int *, int) {
    if (threadIdx.x == 0) {
        while (atomicAdd(out, 0) != blockIdx.x) {}
        atomicAdd(out, 1);
    }
}

// The last warp of a tree works in volatile memory.
extern "C" __global__ void volatile_tree(int *out, const int *in, int n) {
    __shared__ int sums[96];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    __syncthreads();
    if (t >= 32) return;
    volatile int *warp = sums;
    for (int half = 32; half > 0; half /= 2) {
        int sum = warp[t] + warp[t + half];
        __syncwarp();
        warp[t] = sum;
        __syncwarp();
    }
    if (t == 0) out[blockIdx.x] = warp[0];
}

extern "C" __global__ void tallies(int *out, const int *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int count = __syncthreads_count(in[i] % 3 == 0);
    out[i] = count + 100 * __syncthreads_or(in[i] < 8) + 200 * __syncthreads_and(i < n && in[i] > 7);
}

// The copies' atomics on one word are merged, but for the one whose result is read.
extern "C" __global__ void extremes(int *out, const int *in, int) {
    int value = in[(blockIdx.x * blockDim.x + threadIdx.x) / 2] - 500;
    atomicMin(out, value);
    atomicMax((unsigned *)out + 1, value);
    atomicXor(out + 2, value * threadIdx.x);
    atomicAdd(out + 3 + threadIdx.x / 2, value);
    atomicAdd(out + 101, atomicAdd(out + 100, 1));
}
