// Shared memory that is used as each thread's own scratch.

// A 2-D block; doubles and shorts side by side; a row for each thread, indexed by a loop that stays rolled.
extern "C" __global__ void column_moments(double *out, const float *in, int width, int depth)
{
    __shared__ double sums[8][32][4];
    __shared__ unsigned short positives[8][32];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, cell = y * width + x;
    double *mine = sums[threadIdx.y][threadIdx.x];

    for (int power = 0; power < 4; power++)
        mine[power] = 0;
    positives[threadIdx.y][threadIdx.x] = 0;
    for (int z = 0; z < depth; z++) {
        double value = in[(z * 4099 + cell) % (width * 8)], term = 1;
#pragma unroll 1
        for (int power = 0; power < 4; power++)
            mine[power] += term *= value;
        if (value > 0)
            positives[threadIdx.y][threadIdx.x]++;
    }
    out[cell] = mine[0] + mine[1] * mine[2] - mine[3] / (1 + positives[threadIdx.y][threadIdx.x]);
}

// The state of an orbit is kept in shared memory by a function that returns from within its loop.
__device__ int escape_time(float (*z)[128], float re, float im, int limit)
{
    for (int step = 0; step < limit; step++) {
        float x = z[0][threadIdx.x], y = z[1][threadIdx.x];
        if (x * x + y * y > 4)
            return step;
        z[0][threadIdx.x] = x * x - y * y + re;
        z[1][threadIdx.x] = 2 * x * y + im;
        if (fabsf(x) < z[2][threadIdx.x])
            z[2][threadIdx.x] = fabsf(x);
    }
    return limit;
}

extern "C" __global__ void orbit_trap(float *out, const float *seeds, int limit)
{
    __shared__ float z[3][128];
    int i = blockIdx.x * 128 + threadIdx.x;

    z[0][threadIdx.x] = z[2][threadIdx.x] = seeds[2 * i];
    z[1][threadIdx.x] = seeds[2 * i + 1];
    out[i] = escape_time(z, seeds[2 * i], seeds[2 * i + 1], limit) + z[2][threadIdx.x];
}
