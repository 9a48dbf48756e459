// Sums the rows of a matrix, a block to a row. The sums are of integers, so every variant agrees bit for bit.
extern "C" __global__ void __launch_bounds__(BLOCK) row_sums(unsigned *sums, const unsigned *matrix, int columns)
{
    __shared__ unsigned partial[BLOCK];
    const unsigned *row = matrix + size_t(blockIdx.x) * columns;
    unsigned sum = 0;
    for (int start = 0; start < columns; start += BLOCK * ITEMS) {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int column = start + (STRIPED ? item * BLOCK + threadIdx.x : threadIdx.x * ITEMS + item);
            sum += column < columns ? row[column] : 0;
        }
    }
    partial[threadIdx.x] = sum;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[0];
}
