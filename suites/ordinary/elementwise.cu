// Activations, colour conversion and a scaled sum.
#include <cuda_fp16.h>

extern "C" __global__ void bias_gelu(float *out, const float *in, const float *bias, int channels, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = in[i] + bias[i % channels];
    out[i] = 0.5f * x * (1.f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
}

extern "C" __global__ void swiglu(__half *out, const __half *gate, const __half *up, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float g = __half2float(gate[i]);
        out[i] = __float2half(g / (1.f + expf(-g)) * __half2float(up[i]));
    }
}

extern "C" __global__ void grey(unsigned char *out, const unsigned char *rgb, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        const unsigned char *pixel = rgb + 3 * (y * width + x);
        out[y * width + x] = (unsigned char)(0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2]);
    }
}

// Tuned: wide accesses in a grid-stride loop.
extern "C" __global__ void axpy4(float4 *__restrict__ y, const float4 *__restrict__ x, float a, int n4) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n4; i += gridDim.x * blockDim.x) {
        float4 u = x[i], v = y[i];
        y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    }
}
