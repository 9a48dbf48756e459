// Microbenchmarks of what came with sm_90.
#include "hopper.cuh"

#define KERNEL(name) extern "C" __global__ void name(unsigned *out, const unsigned *in, int rounds)
#define REPEAT(count) _Pragma("unroll") for (int i = 0; i < count; i++)

// A round is four products. `Left` groups of `Together` stay in flight.
template <int Columns, int Together, int Left> __device__ void products(unsigned *out, const unsigned *in, int rounds)
{
    constexpr int PIECES = (64 + Columns) * 8;
    __shared__ alignas(1024) uint4 tiles[PIECES];
    float d[Columns / 2] = {}, sum = 0;
    for (int i = threadIdx.x; i < PIECES; i += blockDim.x)
        tiles[i] = ((const uint4 *)in)[i];
    proxy_fence();
    __syncthreads();
#pragma unroll 1
    for (int r = 0; r < rounds; r++) {
        REPEAT(4) {
            if (i % Together == 0)
                products_begin();
            multiply(d, shared_address(tiles) + 32 * i, shared_address(tiles) + 64 * 128 + 32 * i);
            if (i % Together == Together - 1) {
                products_commit();
                products_wait<Left>();
            }
        }
    }
    products_wait<0>();
    REPEAT(Columns / 2) asm volatile("" : "+f"(d[i])::"memory"); // keeps the sum below after the wait
    REPEAT(Columns / 2) sum += d[i];
    if (sum == 0.12345f)
        out[0] = 1;
}

KERNEL(wgmma_rate) { products<256, 4, 1>(out, in, rounds); }
KERNEL(wgmma_latency) { products<32, 1, 0>(out, in, rounds); }

KERNEL(mbarrier_latency)
{
    __shared__ unsigned long long turn;
    barrier_init(shared_address(&turn), 1);
    for (int r = 0; r < rounds; r++) {
        barrier_arrive(shared_address(&turn));
        barrier_wait(shared_address(&turn), r & 1);
    }
}

// The one thread keeps `Depth` copies in flight, out of a buffer that holds `Pieces` of them.
template <int Bytes, int Depth, int Pieces> __device__ void copies(const unsigned *in, int rounds)
{
    __shared__ alignas(128) char tiles[Depth][Bytes];
    __shared__ unsigned long long full[Depth];
    REPEAT(Depth) barrier_init(shared_address(full + i), 1);
    proxy_fence();
    for (int r = 0; r < rounds + Depth; r++) {
        const unsigned slot = r % Depth, barrier = shared_address(full + slot), piece = (blockIdx.x * rounds + r) % Pieces;
        if (r >= Depth)
            barrier_wait(barrier, (r / Depth - 1) & 1);
        if (r >= rounds)
            continue;
        barrier_expect(barrier, Bytes);
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(shared_address(tiles[slot])), "l"(in + piece * Bytes / 4), "n"(Bytes), "r"(barrier) : "memory");
    }
}

KERNEL(bulk_latency) { copies<128, 1, 64>(in, rounds); }
KERNEL(bulk_rate) { copies<8192, 4, 1024>(in, rounds); }

KERNEL(cluster_barrier_latency)
{
    for (int r = 0; r < rounds; r++)
        asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// The two blocks of a cluster read each other's zeros.
template <int Chains> __device__ void remote_loads(unsigned *out, int rounds)
{
    __shared__ unsigned words[1024];
    unsigned far, x[Chains] = {}, sum = 0;
    words[threadIdx.x] = 0;
    cluster_sync();
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(far) : "r"(shared_address(words + threadIdx.x)), "r"(~blockIdx.x & 1));
    for (int r = 0; r < rounds; r++)
        REPEAT(Chains) asm volatile("ld.volatile.shared::cluster.u32 %0, [%1];" : "=r"(x[i]) : "r"(far + x[i]));
    REPEAT(Chains) sum += x[i];
    if (sum)
        out[0] = 1;
    cluster_sync();
}

KERNEL(remote_latency) { remote_loads<1>(out, rounds); }
KERNEL(remote_rate) { remote_loads<8>(out, rounds); }
