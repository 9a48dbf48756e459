// The mean and variance of each row. LANES threads share a row, and each loads WIDTH values at a time.
// With TWICE they read the row again for the squares of its deviations.
struct __align__(4 * WIDTH) Piece {
    float part[WIDTH];
};

__device__ float row_sum(float value)
{
    __shared__ float sums[BLOCK / 32];
    for (int step = (LANES < 32 ? LANES : 32) / 2; step > 0; step /= 2)
        value += __shfl_xor_sync(0xffffffff, value, step);
    if (LANES <= 32)
        return value;
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (int warp = 0; warp < LANES / 32; warp++)
        value += sums[threadIdx.x / LANES * (LANES / 32) + warp];
    return value;
}

extern "C" __global__ void __launch_bounds__(BLOCK) variance(float2 *out, const Piece *in, int columns)
{
    const int row = (blockIdx.x * BLOCK + threadIdx.x) / LANES, pieces = columns / WIDTH;
    float sum = 0, squares = 0;
    in += (size_t)row * pieces;
    for (int p = threadIdx.x % LANES; p < pieces; p += LANES) {
        const Piece piece = in[p];
        for (float x : piece.part)
            sum += x, squares += TWICE ? 0 : x * x;
    }
    const float mean = row_sum(sum) / columns;
    for (int p = threadIdx.x % LANES; TWICE && p < pieces; p += LANES) {
        const Piece piece = in[p];
        for (float x : piece.part)
            squares += (x - mean) * (x - mean);
    }
    squares = row_sum(squares) / columns;
    if (threadIdx.x % LANES == 0)
        out[row] = make_float2(mean, TWICE ? squares : squares - mean * mean);
}
