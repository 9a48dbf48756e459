// The running sums of each row, by one block, a tile at a time. A thread has ITEMS neighbours; with STAGED they come and go
// through shared memory, so that a warp's accesses are side by side. METHOD scans the threads' totals.
enum { DOUBLING, TREE, SHUFFLES };
constexpr int COLUMNS = 16384, TILE = BLOCK * ITEMS;

__device__ int warp_scan(int value)
{
    for (int step = 1; step < 32; step *= 2) {
        const int below = __shfl_up_sync(0xffffffff, value, step);
        if (threadIdx.x % 32 >= step)
            value += below;
    }
    return value;
}

// Returns the sum of the threads before this one.
__device__ int block_scan(int own, int &total)
{
    __shared__ int sums[2 * BLOCK];
    const int t = threadIdx.x;
    int before;
    if (METHOD == DOUBLING) {
        int side = 0, value = sums[t] = own;
        __syncthreads();
        for (int step = 1; step < BLOCK; step *= 2) {
            if (t >= step)
                value += sums[side + t - step];
            side = BLOCK - side;
            sums[side + t] = value;
            __syncthreads();
        }
        total = sums[side + BLOCK - 1];
        before = value - own;
    } else if (METHOD == TREE) {
        sums[t] = own;
        __syncthreads();
        for (int step = 1; step < BLOCK; step *= 2) {
            const int at = (t + 1) * 2 * step - 1;
            if (at < BLOCK)
                sums[at] += sums[at - step];
            __syncthreads();
        }
        for (int step = BLOCK / 4; step > 0; step /= 2) {
            const int at = (t + 1) * 2 * step - 1;
            if (at + step < BLOCK)
                sums[at + step] += sums[at];
            __syncthreads();
        }
        total = sums[BLOCK - 1];
        before = sums[t] - own;
    } else {
        const int value = warp_scan(own);
        if (t % 32 == 31)
            sums[t / 32] = value;
        __syncthreads();
        if (t < 32)
            sums[32 + t] = warp_scan(t < BLOCK / 32 ? sums[t] : 0);
        __syncthreads();
        total = sums[32 + BLOCK / 32 - 1];
        before = value - own + (t < 32 ? 0 : sums[32 + t / 32 - 1]);
    }
    __syncthreads();
    return before;
}

__device__ int padded(int at) { return at + at / 32; }

extern "C" __global__ void __launch_bounds__(BLOCK) scan(int *out, const int *in)
{
    __shared__ int stage[STAGED ? TILE + TILE / 32 : 1];
    const int t = threadIdx.x;
    int carry = 0;
    for (size_t first = (size_t)blockIdx.x * COLUMNS; first < (blockIdx.x + 1ull) * COLUMNS; first += TILE) {
        int items[ITEMS], sum = 0, total;
        if (STAGED) {
            for (int i = 0; i < ITEMS; i++)
                stage[padded(i * BLOCK + t)] = in[first + i * BLOCK + t];
            __syncthreads();
        }
        for (int i = 0; i < ITEMS; i++)
            items[i] = sum += STAGED ? stage[padded(t * ITEMS + i)] : in[first + t * ITEMS + i];
        const int before = carry + block_scan(sum, total);
        carry += total;
        for (int i = 0; i < ITEMS; i++)
            (STAGED ? stage[padded(t * ITEMS + i)] : out[first + t * ITEMS + i]) = before + items[i];
        if (STAGED) {
            __syncthreads();
            for (int i = 0; i < ITEMS; i++)
                out[first + i * BLOCK + t] = stage[padded(i * BLOCK + t)];
        }
    }
}
