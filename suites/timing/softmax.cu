// The softmax of each row, by one block. CACHED keeps the row in registers, and SHUFFLE reduces within warps first.
constexpr int COLUMNS = 4096, PIECES = COLUMNS / WIDTH / BLOCK;

struct __align__(4 * WIDTH) Piece {
    float part[WIDTH];
};

template <typename Join> __device__ float reduce(float value, Join join)
{
    constexpr int STRIDE = SHUFFLE ? 32 : 1, SLOTS = BLOCK / STRIDE;
    __shared__ float slots[SLOTS];
    for (int step = STRIDE / 2; step > 0; step /= 2)
        value = join(value, __shfl_xor_sync(0xffffffff, value, step));
    if (threadIdx.x % STRIDE == 0)
        slots[threadIdx.x / STRIDE] = value;
    __syncthreads();
    for (int step = SLOTS / 2; step > 0; step /= 2) {
        if (threadIdx.x < step)
            slots[threadIdx.x] = join(slots[threadIdx.x], slots[threadIdx.x + step]);
        __syncthreads();
    }
    return slots[0];
}

extern "C" __global__ void __launch_bounds__(BLOCK) softmax(Piece *out, const Piece *in)
{
    constexpr int unroll = CACHED ? PIECES : 1;
    const size_t first = (size_t)blockIdx.x * PIECES * BLOCK + threadIdx.x;
    Piece row[CACHED ? PIECES : 1];
    float highest = -1e30f, sum = 0;
#pragma unroll unroll
    for (int p = 0; p < PIECES; p++)
        for (float x : (row[CACHED ? p : 0] = in[first + p * BLOCK]).part)
            highest = fmaxf(highest, x);
    highest = reduce(highest, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll unroll
    for (int p = 0; p < PIECES; p++) {
        const Piece piece = CACHED ? row[p] : in[first + p * BLOCK];
        for (float x : piece.part)
            sum += expf(x - highest);
    }
    const float scale = 1 / reduce(sum, [](float a, float b) { return a + b; });
#pragma unroll unroll
    for (int p = 0; p < PIECES; p++) {
        Piece piece = CACHED ? row[p] : in[first + p * BLOCK];
        for (float &x : piece.part)
            x = expf(x - highest) * scale;
        out[first + p * BLOCK] = piece;
    }
}
