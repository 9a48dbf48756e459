// Kernels that pass over a row several times, each spelled in another way.
#include <cuda_fp16.h>

__device__ float warp_sum(float x)
{
    for (int step = 16; step; step /= 2)
        x += __shfl_xor_sync(~0u, x, step);
    return x;
}

__device__ float block_sum(float x)
{
    __shared__ float warps[32];
    x = warp_sum(x);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = x;
    __syncthreads();
    return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? warps[threadIdx.x % 32] : 0);
}

// The row's start is part of a 32-bit index, and a tree in shared memory adds up.
extern "C" __global__ void softmax_tree(float *out, const float *in, int width)
{
    extern __shared__ float part[];
    int row = blockIdx.x, t = threadIdx.x;
    float sum = 0;
    for (int i = t; i < width; i += blockDim.x) {
        out[row * width + i] = expf(in[row * width + i]);
        sum += out[row * width + i];
    }
    part[t] = sum;
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (t < step)
            part[t] += part[t + step];
    }
    __syncthreads();
    for (int i = t; i < width; i += blockDim.x)
        out[row * width + i] /= part[0];
}

// The stride is a constant, so the front end unrolls each loop by four and adds a loop for the rest.
extern "C" __global__ void fixed_stride(float *out, const float *in, int width)
{
    const float *x = in + (size_t)blockIdx.x * width;
    float *y = out + (size_t)blockIdx.x * width, sum = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += 256)
        sum += x[i];
    float mean = block_sum(sum) / width;
    for (int i = threadIdx.x; i < width; i += 256) {
        float centred = y[i] = x[i] - mean;
        squares = fmaf(centred, centred, squares);
    }
    float scale = rsqrtf(block_sum(squares) / width);
    for (int i = threadIdx.x; i < width; i += 256)
        y[i] *= scale;
}

// All threads make the same trips, and a test in the loop keeps them within the row. It works in place, on halves.
extern "C" __global__ void guarded_halves(__half *data, const __half *residual, int width)
{
    size_t start = (size_t)blockIdx.x * width;
    float squares = 0;
    for (int base = 0; base < width; base += blockDim.x) {
        int i = base + threadIdx.x;
        if (i < width) {
            float x = __half2float(data[start + i]) + __half2float(residual[start + i]);
            data[start + i] = __float2half(x);
            squares = fmaf(x, x, squares);
        }
    }
    float scale = rsqrtf(block_sum(squares) / width);
    for (int base = 0; base < width; base += blockDim.x) {
        int i = base + threadIdx.x;
        if (i < width)
            data[start + i] = __float2half(__half2float(data[start + i]) * scale);
    }
}

// A warp has a row, which it reads four floats at a time.
extern "C" __global__ void warp_rows(float4 *out, const float4 *in, int rows, int width)
{
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    in += row * (width / 4), out += row * (width / 4);
    float sum = 0;
    for (int i = lane; i < width / 4; i += 32) {
        float4 x = in[i];
        out[i] = x = make_float4(__expf(x.x), __expf(x.y), __expf(x.z), __expf(x.w));
        sum += x.x + x.y + x.z + x.w;
    }
    float scale = 1 / warp_sum(sum);
    for (int i = lane; i < width / 4; i += 32) {
        float4 x = out[i];
        out[i] = make_float4(x.x * scale, x.y * scale, x.z * scale, x.w * scale);
    }
}

// Each block takes several rows in turn.
extern "C" __global__ void rows_in_turn(float *out, const float *in, int rows, int width)
{
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        const float *x = in + (size_t)row * width;
        float *y = out + (size_t)row * width, sum = 0;
        for (unsigned i = threadIdx.x; i < width; i += blockDim.x)
            sum += y[i] = __expf(x[i]);
        float scale = 1 / block_sum(sum);
        for (unsigned i = threadIdx.x; i < width; i += blockDim.x)
            y[i] *= scale;
    }
}

// A trap: the second pass runs backwards, so each thread reads what another wrote.
extern "C" __global__ void mirrored_rows(float *out, const float *in, int width)
{
    in += blockIdx.x * width, out += blockIdx.x * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        out[i] = in[i] + 1;
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        sum += out[width - 1 - i];
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        out[i] += sum;
}

// The counter runs through the whole matrix's indices, from the row's start to its end.
extern "C" __global__ void row_bounds(float *out, const float *in, int width)
{
    int start = blockIdx.x * width, end = start + width;
    float sum = 0;
    for (int i = start + threadIdx.x; i < end; i += blockDim.x)
        sum += out[i] = fabsf(in[i]);
    sum = block_sum(sum);
    for (int i = start + threadIdx.x; i < end; i += blockDim.x)
        out[i] /= sum;
}
