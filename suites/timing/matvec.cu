// An integer matrix times a vector. TEAM lanes share a row, each loading WIDTH elements at a time, UNROLL times over.
struct __align__(4 * WIDTH) Piece {
    unsigned part[WIDTH];
};

extern "C" __global__ void __launch_bounds__(BLOCK) matvec(unsigned *out, const Piece *matrix, const Piece *vector, int columns)
{
    constexpr int unroll = UNROLL;
    const int row = (blockIdx.x * BLOCK + threadIdx.x) / TEAM, pieces = columns / WIDTH;
    unsigned sum = 0;
    matrix += (size_t)row * pieces;
#pragma unroll unroll
    for (int p = threadIdx.x % TEAM; p < pieces; p += TEAM) {
        const Piece a = matrix[p], b = vector[p];
        for (int i = 0; i < WIDTH; i++)
            sum += a.part[i] * b.part[i];
    }
    for (int step = TEAM / 2; step > 0; step /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x % TEAM == 0)
        out[row] = sum;
}
