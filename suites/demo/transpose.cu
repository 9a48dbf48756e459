// Transposes an n x n matrix through a tile of shared memory. PAD shifts each row of the tile by one bank.
extern "C" __global__ void transpose(float *out, const float *in, int n)
{
    __shared__ float tile[TILE][TILE + PAD];
    const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;

    for (int row = threadIdx.y; row < TILE; row += blockDim.y)
        tile[row][threadIdx.x] = in[(top + row) * n + left + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += blockDim.y)
        out[(left + row) * n + top + threadIdx.x] = tile[threadIdx.x][row];
}

extern "C" __global__ void transpose_plain(float *out, const float *in, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n * n)
        out[i] = in[i % n * n + i / n];
}
