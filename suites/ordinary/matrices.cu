// Products and transposes.
extern "C" __global__ void matmul_tiled(float *c, const float *a, const float *b, int m, int n, int k) {
    __shared__ float as[16][16], bs[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int t = 0; t < k; t += 16) {
        as[ty][tx] = row < m && t + tx < k ? a[row * k + t + tx] : 0;
        bs[ty][tx] = column < n && t + ty < k ? b[(t + ty) * n + column] : 0;
        __syncthreads();
        for (int j = 0; j < 16; j++) sum += as[ty][j] * bs[j][tx];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

// Tuned: a block has 128 x 128 of the product, and a thread 8 x 8.
extern "C" __global__ void __launch_bounds__(256, 2)
    matmul_registers(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, int n) {
    __shared__ __align__(16) float as[8][128], bs[8][128];
    int t = threadIdx.x, tx = t % 16 * 4, ty = t / 16 * 4;
    float sum[8][8] = {};
    a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
    b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
    for (int first = 0; first < n; first += 8) {
        float4 v = *(const float4 *)(a + first);
        as[t % 2 * 4][t / 2] = v.x, as[t % 2 * 4 + 1][t / 2] = v.y, as[t % 2 * 4 + 2][t / 2] = v.z, as[t % 2 * 4 + 3][t / 2] = v.w;
        *(float4 *)&bs[t / 32][t % 32 * 4] = *(const float4 *)(b + first * n);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++) sum[i][j] += as[k][ty + i % 4 + i / 4 * 64] * bs[k][tx + j % 4 + j / 4 * 64];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j += 4)
            *(float4 *)&c[(blockIdx.y * 128 + ty + i % 4 + i / 4 * 64) * n + blockIdx.x * 128 + tx + j * 16] =
                make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}

extern "C" __global__ void channels_last(float *out, const float *in, int channels, int height, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int x = i % width, y = i / width % height, c = i / (width * height) % channels, image = i / (width * height * channels);
    out[((image * height + y) * width + x) * channels + c] = in[i];
}

// Tuned: a padded tile, and four elements for each thread.
extern "C" __global__ void transpose_tiled(float *__restrict__ out, const float *__restrict__ in, int n) {
    __shared__ float tile[32][33];
    for (int j = 0; j < 32; j += 8) tile[threadIdx.y + j][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y + j) * n + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8) out[(blockIdx.x * 32 + threadIdx.y + j) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}
