// Shared arrays that are used in turn.

// A 2-D block takes a tile through three stages of different types: bytes, then floats, then doubles.
extern "C" __global__ void tile_pipeline(double *out, const unsigned char *image, int width)
{
    __shared__ unsigned char pixels[64][132];
    __shared__ float blurred[64][65];
    __shared__ double energy[32][65];
    const unsigned char *corner = image + blockIdx.y * 64 * width + blockIdx.x * 128;

    for (int y = threadIdx.y; y < 64; y += blockDim.y)
        for (int x = threadIdx.x; x < 128; x += blockDim.x)
            pixels[y][x] = corner[y * width + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 64; y += blockDim.y)
        for (int x = threadIdx.x; x < 64; x += blockDim.x)
            blurred[x][y] = pixels[y][2 * x] + pixels[y][2 * x + 1] + pixels[63 - y][x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        for (int x = threadIdx.x; x < 64; x += blockDim.x)
            energy[y][x] = (double)blurred[x][2 * y] * blurred[x][2 * y + 1];
    __syncthreads();

    double sum = 0;
    for (int x = threadIdx.y; x < 64; x += blockDim.y)
        sum += energy[threadIdx.x][x];
    out[((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * 32 + threadIdx.x] = sum;
}

// Two tables, each in a function that is not inlined, with no barrier between the end of one and the start of the other.
__device__ __noinline__ unsigned walk_words(unsigned key, const unsigned *source, int steps)
{
    __shared__ unsigned table[4096];

    for (int i = threadIdx.x; i < 4096; i += blockDim.x)
        table[i] = source[i];
    __syncthreads();
    for (int s = 0; s < steps; s++)
        key = table[key % 4096] + (key >> 5);
    return key;
}

__device__ __noinline__ unsigned walk_halves(unsigned key, const unsigned *source, int steps)
{
    __shared__ unsigned short table[8192];

    for (int i = threadIdx.x; i < 8192; i += blockDim.x)
        table[i] = source[i] >> 7;
    __syncthreads();
    for (int s = 0; s < steps; s++)
        key = key * 33 + table[key >> 19];
    return key;
}

extern "C" __global__ void two_walks(unsigned *out, const unsigned *source, int steps)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    out[i] = walk_halves(walk_words(i, source, steps), source, steps);
}
