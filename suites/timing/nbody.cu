// Gravity on each of n bodies. A thread takes BODIES of them; with TILED, the others come through shared memory.
extern "C" __global__ void __launch_bounds__(BLOCK) nbody(float4 *forces, const float4 *__restrict__ bodies, int n, int others)
{
    constexpr int unroll = UNROLL;
    __shared__ float4 tile[TILED ? BLOCK : 1];
    const int first = blockIdx.x * BLOCK * BODIES + threadIdx.x;
    float4 own[BODIES], sums[BODIES] = {};
    for (int b = 0; b < BODIES; b++)
        own[b] = bodies[first + b * BLOCK];
    for (int base = 0; base < others; base += BLOCK) {
        if (TILED) {
            __syncthreads();
            tile[threadIdx.x] = bodies[base + threadIdx.x];
            __syncthreads();
        }
#pragma unroll unroll
        for (int j = 0; j < BLOCK; j++) {
            const float4 other = TILED ? tile[j] : bodies[base + j];
            for (int b = 0; b < BODIES; b++) {
                const float x = other.x - own[b].x, y = other.y - own[b].y, z = other.z - own[b].z;
                const float inverse = rsqrtf(fmaf(x, x, fmaf(y, y, fmaf(z, z, 0.01f))));
                const float pull = other.w * inverse * inverse * inverse;
                sums[b] = {fmaf(x, pull, sums[b].x), fmaf(y, pull, sums[b].y), fmaf(z, pull, sums[b].z), 0};
            }
        }
    }
    for (int b = 0; b < BODIES; b++)
        forces[first + b * BLOCK] = sums[b];
}
