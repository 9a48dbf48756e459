// A 7 x 7 convolution. A block of BX x BY threads makes BX x (BY * ROWS) pixels, from a shared tile or straight from memory.
constexpr int SIDE = 7, TILE_W = BX + SIDE - 1, TILE_H = BY * ROWS + SIDE - 1;

extern "C" __global__ void __launch_bounds__(BX * BY)
convolve(float *out, const float *__restrict__ image, const float *__restrict__ taps, int n)
{
    const int pitch = n + 8, x = threadIdx.x, y = threadIdx.y * ROWS;
    image += blockIdx.y * BY * ROWS * pitch + blockIdx.x * BX;
    out += blockIdx.y * BY * ROWS * n + blockIdx.x * BX;
#if SHARED
    __shared__ float tile[TILE_H][TILE_W];
    for (int i = threadIdx.y * BX + x; i < TILE_H * TILE_W; i += BX * BY)
        tile[i / TILE_W][i % TILE_W] = image[i / TILE_W * pitch + i % TILE_W];
    __syncthreads();
#define PIXEL(row, column) tile[row][column]
#else
#define PIXEL(row, column) image[(row) * pitch + (column)]
#endif
    float sums[ROWS] = {};
#pragma unroll
    for (int i = 0; i < SIDE; i++)
#pragma unroll
        for (int j = 0; j < SIDE; j++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                sums[r] = fmaf(PIXEL(y + r + i, x + j), taps[i * SIDE + j], sums[r]);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        out[(y + r) * n + x] = sums[r];
}
