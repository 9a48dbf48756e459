// Layers of a neural network, written for any size.

__device__ float block_sum(float value)
{
    __shared__ float partial[32];

    for (int offset = 16; offset > 0; offset /= 2)
        value += __shfl_xor_sync(~0u, value, offset);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++)
        value += partial[warp];
    return value;
}

// A block for each row.
extern "C" __global__ void layer_norm(float *out, const float *in, const float *gain, const float *bias, int width)
{
    const float *x = in + (size_t)blockIdx.x * width;
    float sum = 0, squares = 0;

    for (int i = threadIdx.x; i < width; i += blockDim.x)
        sum += x[i];
    float mean = block_sum(sum) / width;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrtf(block_sum(squares) / width + 1e-5f);
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        out[(size_t)blockIdx.x * width + i] = (x[i] - mean) * scale * gain[i] + bias[i];
}

// A warp for each row.
extern "C" __global__ void softmax(float *out, const float *in, int rows, int width)
{
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;

    float most = -3e38f, sum = 0;
    for (int i = lane; i < width; i += 32)
        most = fmaxf(most, in[row * width + i]);
    for (int offset = 16; offset > 0; offset /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0u, most, offset));
    for (int i = lane; i < width; i += 32) {
        out[row * width + i] = expf(in[row * width + i] - most);
        sum += out[row * width + i];
    }
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_xor_sync(~0u, sum, offset);
    for (int i = lane; i < width; i += 32)
        out[row * width + i] /= sum;
}

// Token plus position, a thread for each element.
extern "C" __global__ void embedding(float *out, const int *tokens, const float *words, const float *positions,
                                     int batch, int length, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch * length * width)
        return;

    int token = i / width, channel = i % width;
    out[i] = words[tokens[token] * width + channel] + positions[token % length * width + channel];
}

extern "C" __global__ void max_pool(float *out, const float *in, int planes, int height, int width, int window,
                                    int stride)
{
    int out_height = (height - window) / stride + 1, out_width = (width - window) / stride + 1;

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < planes * out_height * out_width; i += gridDim.x * blockDim.x) {
        int x = i % out_width, y = i / out_width % out_height, plane = i / out_width / out_height;
        float most = -3e38f;
        for (int dy = 0; dy < window; dy++)
            for (int dx = 0; dx < window; dx++)
                most = fmaxf(most, in[(plane * height + y * stride + dy) * width + x * stride + dx]);
        out[i] = most;
    }
}
