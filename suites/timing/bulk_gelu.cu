// GELU of an array, by blocks that stay and take one tile after another. Bulk copies bring the tiles into a ring of STAGES,
// and take them out again.
#include "../calibrate/hopper.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK) bulk_gelu(float *out, const float *in, int tiles)
{
    extern __shared__ __align__(128) float ring[][TILE];
    __shared__ unsigned long long full[STAGES];
    const auto fetch = [&](int step) {
        const size_t tile = blockIdx.x + (size_t)step * gridDim.x;
        const unsigned barrier = shared_address(full + step % STAGES);
        if (tile >= tiles)
            return;
        barrier_expect(barrier, 4 * TILE);
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(shared_address(ring[step % STAGES])), "l"(in + tile * TILE), "n"(4 * TILE), "r"(barrier) : "memory");
    };

    if (threadIdx.x == 0) {
        for (int slot = 0; slot < STAGES; slot++)
            barrier_init(shared_address(full + slot), 1);
        proxy_fence();
        for (int step = 0; step < STAGES - 1; step++)
            fetch(step);
    }
    __syncthreads();
    for (int step = 0, tile = blockIdx.x; tile < tiles; step++, tile += gridDim.x) {
        float *values = ring[step % STAGES];
        if (threadIdx.x == 0) {
            asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
            fetch(step + STAGES - 1);
        }
        barrier_wait(shared_address(full + step % STAGES), step / STAGES & 1);
        for (int i = threadIdx.x; i < TILE; i += BLOCK)
            values[i] = __fdividef(values[i], 1 + __expf(-1.702f * values[i]));
        proxy_fence();
        __syncthreads();
        if (threadIdx.x == 0)
            asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
                         ::"l"(out + (size_t)tile * TILE), "r"(shared_address(values)), "n"(4 * TILE) : "memory");
    }
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}
