// Normalisations and softmaxes.
__device__ float warp_sum(float v) {
    for (int offset = 16; offset > 0; offset /= 2) v += __shfl_xor_sync(0xffffffff, v, offset);
    return v;
}

__device__ float warp_max(float v) {
    for (int offset = 16; offset > 0; offset /= 2) v = fmaxf(v, __shfl_xor_sync(0xffffffff, v, offset));
    return v;
}

extern "C" __global__ void rms_norm(float *out, const float *in, const float *weight, int width, float epsilon) {
    extern __shared__ float partial[];
    const float *row = in + (size_t)blockIdx.x * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) sum += row[i] * row[i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    float scale = rsqrtf(partial[0] / width + epsilon);
    for (int i = threadIdx.x; i < width; i += blockDim.x) out[(size_t)blockIdx.x * width + i] = row[i] * scale * weight[i];
}

extern "C" __global__ void batch_norm(float *out, const float *in, const float *mean, const float *variance, const float *gamma,
                                      const float *beta, int channels, int pixels, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int c = i / pixels % channels;
    out[i] = fmaxf((in[i] - mean[c]) / sqrtf(variance[c] + 1e-5f) * gamma[c] + beta[c], 0.f);
}

// Tuned: a warp keeps its row of 1024 in registers.
extern "C" __global__ void __launch_bounds__(128)
    layer_norm_warp(float4 *__restrict__ out, const float4 *__restrict__ in, const float4 *__restrict__ gamma, int rows) {
    int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float4 v[8];
    float sum = 0, squares = 0;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        v[j] = in[row * 256 + j * 32 + lane];
        sum += v[j].x + v[j].y + v[j].z + v[j].w;
    }
    float mean = warp_sum(sum) / 1024;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        v[j] = make_float4(v[j].x - mean, v[j].y - mean, v[j].z - mean, v[j].w - mean);
        squares += v[j].x * v[j].x + v[j].y * v[j].y + v[j].z * v[j].z + v[j].w * v[j].w;
    }
    float scale = rsqrtf(warp_sum(squares) / 1024 + 1e-5f);
#pragma unroll
    for (int j = 0; j < 8; j++) {
        float4 g = gamma[j * 32 + lane];
        out[row * 256 + j * 32 + lane] =
            make_float4(v[j].x * scale * g.x, v[j].y * scale * g.y, v[j].z * scale * g.z, v[j].w * scale * g.w);
    }
}

extern "C" __global__ void softmax_block(float *out, const float *in, int width) {
    __shared__ float maxima[32], sums[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
    in += (size_t)blockIdx.x * width;
    out += (size_t)blockIdx.x * width;

    float most = -3e38f;
    for (int i = threadIdx.x; i < width; i += blockDim.x) most = fmaxf(most, in[i]);
    most = warp_max(most);
    if (lane == 0) maxima[warp] = most;
    __syncthreads();
    most = warp_max(lane < warps ? maxima[lane] : -3e38f);

    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        out[i] = expf(in[i] - most);
        sum += out[i];
    }
    sum = warp_sum(sum);
    if (lane == 0) sums[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        sum = warp_sum(lane < warps ? sums[lane] : 0.f);
        if (lane == 0) sums[0] = sum;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] /= sums[0];
}

// Tuned: a warp keeps its row of 512 in registers.
extern "C" __global__ void softmax_warp(float *__restrict__ out, const float *__restrict__ in, int rows) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    float v[16], most = -3e38f, sum = 0;
#pragma unroll
    for (int j = 0; j < 16; j++) most = fmaxf(most, v[j] = in[row * 512 + j * 32 + threadIdx.x]);
    most = warp_max(most);
#pragma unroll
    for (int j = 0; j < 16; j++) sum += v[j] = __expf(v[j] - most);
    float scale = 1.f / warp_sum(sum);
#pragma unroll
    for (int j = 0; j < 16; j++) out[row * 512 + j * 32 + threadIdx.x] = v[j] * scale;
}
