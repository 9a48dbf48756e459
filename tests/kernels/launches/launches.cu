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

extern "C" __global__ void grid_wait(int *out, const int *, int) {
    if (threadIdx.x == 0) {
        while (atomicAdd(out, 0) != blockIdx.x) {}
        atomicAdd(out, 1);
    }
}
