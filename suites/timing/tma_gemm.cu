// C = A * transpose(B) for n x n halves. One warp feeds a ring of STAGES tiles through tensor maps, and GROUPS warpgroups
// each multiply 64 rows by BN columns. With OVERLAP a step's products run on into the next step. The blocks of a CLUSTER
// have the same columns, so each fetches a part of B's tile for all.
#include "../calibrate/hopper.cuh"
#include <cuda_fp16.h>

constexpr int BM = 64 * GROUPS, BK = 64, A_BYTES = BM * BK * 2, B_BYTES = BN * BK * 2;

__device__ void release(unsigned barrier)
{
    if (CLUSTER == 1 && threadIdx.x % 32 == 0)
        barrier_arrive(barrier);
    if (CLUSTER > 1 && threadIdx.x % 32 < CLUSTER)
        barrier_arrive_in(barrier, threadIdx.x % 32);
}

extern "C" __global__ void __launch_bounds__(GROUPS * 128 + 32)
tma_gemm(__half *c, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, int n)
{
    extern __shared__ char ring[];
    __shared__ unsigned long long full[STAGES], empty[STAGES];
    const unsigned tiles = (shared_address(ring) + 1023) & ~1023u, group = threadIdx.x / 128;

    if (threadIdx.x < STAGES) {
        barrier_init(shared_address(full + threadIdx.x), 1);
        barrier_init(shared_address(empty + threadIdx.x), GROUPS * 4 * CLUSTER);
        proxy_fence();
    }
    CLUSTER > 1 ? cluster_sync() : __syncthreads();

    if (threadIdx.x == GROUPS * 128) {
        const int rank = blockIdx.x % CLUSTER;
        for (int k = 0; k < n / BK; k++) {
            const unsigned slot = k % STAGES, tile = tiles + slot * (A_BYTES + B_BYTES), barrier = shared_address(full + slot);
            if (k >= STAGES)
                barrier_wait(shared_address(empty + slot), (k / STAGES - 1) & 1);
            barrier_expect(barrier, A_BYTES + B_BYTES);
            load_box(tile, &a, k * BK, blockIdx.x * BM, barrier);
            if (CLUSTER == 1)
                load_box(tile + A_BYTES, &b, k * BK, blockIdx.y * BN, barrier);
            else
                multicast_box(tile + A_BYTES + rank * B_BYTES / CLUSTER, &b, k * BK, blockIdx.y * BN + rank * BN / CLUSTER,
                              barrier, (1 << CLUSTER) - 1);
        }
    } else if (group < GROUPS) {
        float d[BN / 2] = {};
        for (int k = 0; k < n / BK; k++) {
            const unsigned slot = k % STAGES, tile = tiles + slot * (A_BYTES + B_BYTES);
            barrier_wait(shared_address(full + slot), k / STAGES & 1);
            products_begin();
#pragma unroll
            for (int step = 0; step < BK * 2; step += 32)
                multiply(d, tile + group * 64 * BK * 2 + step, tile + A_BYTES + step);
            products_commit();
            products_wait<OVERLAP>();
            if (k >= OVERLAP)
                release(shared_address(empty + (k - OVERLAP) % STAGES));
        }
        products_wait<0>();

        const int row = blockIdx.x * BM + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
        const int column = blockIdx.y * BN + threadIdx.x % 4 * 2;
#pragma unroll
        for (int i = 0; i < BN / 2; i += 2)
            *(__half2 *)&c[(size_t)(row + i % 4 * 4) * n + column + i / 4 * 8] = __floats2half2_rn(d[i], d[i + 1]);
    }
    if (CLUSTER > 1)
        cluster_sync();
}
