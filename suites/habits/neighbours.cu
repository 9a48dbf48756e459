// Tests at the edges of a grid, and recurrences through shared memory.

extern "C" __global__ void clamped_blur(float *out, const float *in, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int v = y - 2; v <= y + 2; v++)
        for (int u = x - 2; u <= x + 2; u++)
            sum += in[min(max(v, 0), height - 1) * width + min(max(u, 0), width - 1)];
    out[y * width + x] = sum / 25;
}

// The radius is an argument.
extern "C" __global__ void padded_filter(float *out, const float *in, int n, int radius)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = -radius; k <= radius; k++)
        if (i + k >= 0 && i + k < n)
            sum = fmaf(in[i + k], 1.0f / 16, sum);
    if (i < n)
        out[i] = sum;
}

// Each of a few threads scans a line of a tile, with two results.
extern "C" __global__ void line_scans(int *out, const int *in)
{
    __shared__ int values[4][64], sums[4][64], tops[4][64];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    values[t / 64][t % 64] = in[i];
    __syncthreads();
    if (t < 4) {
        int sum = 0, top = 0;
        for (int k = 0; k < 64; k++) {
            sum += values[t][k], top = max(top, sum);
            sums[t][k] = sum, tops[t][k] = top;
        }
    }
    __syncthreads();
    out[i] = tops[t / 64][t % 64] - sums[t / 64][t % 64];
}

// The length is an argument, and the recurrence runs backwards.
extern "C" __global__ void discounted(float *out, const float *in, int length)
{
    __shared__ float rewards[256], returns[256];
    int i = blockIdx.x * 256 + threadIdx.x;
    rewards[threadIdx.x] = returns[threadIdx.x] = in[i];
    __syncthreads();
    if (threadIdx.x == 0) {
        float later = 0;
        for (int k = length - 1; k >= 0; k--)
            returns[k] = later = fmaf(later, 0.99f, rewards[k]);
    }
    __syncthreads();
    out[i] = returns[threadIdx.x];
}
