// C = A * transpose(B) for 128 x 256 and 64 x 256 halves, by a cluster of two blocks of 160 threads. Each block loads
// its own rows of A, and half of B for both. `bug` plants one mistake, which shows at the line that is marked for it.
#include "wgmma.cuh"

struct alignas(64) TensorMap { unsigned long long opaque[16]; };
struct Maps { int steps; TensorMap a, b, c; };

#define RUN(...) asm volatile(__VA_ARGS__ : "memory")
#ifndef AWAIT
#define AWAIT(barrier, parity)                                                                                \
    RUN("{.reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN;}" ::"r"( \
            shared_address(barrier)), "r"(parity))
#endif
#define SYNC_CLUSTER() RUN("barrier.cluster.arrive; barrier.cluster.wait;" ::)
#define SYNC_CONSUMERS() RUN("bar.sync 1, 128;" ::)

__device__ inline unsigned in_block(const void *p, unsigned rank)
{
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(p)), "r"(rank));
    return address;
}

extern "C" __global__ void pipeline(const __grid_constant__ Maps maps, int *neighbours, int bug)
{
    __shared__ alignas(1024) char tiles[2][16384];
    __shared__ alignas(128) float result[32][64];
    __shared__ unsigned long long full[2], empty[2];
    __shared__ int rank;
    int t = threadIdx.x, me = blockIdx.x;

    if (t < 2) {
        RUN("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(full + t)));
        RUN("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(empty + t)), "r"(bug == 1 ? 3 : 2));
        RUN("fence.mbarrier_init.release.cluster;" ::);
        rank = me;
    }
    if (bug == 2)
        __syncthreads();
    else
        SYNC_CLUSTER();
    for (int k = 0; t == 128 && k < maps.steps; k++) {
        unsigned tile = shared_address(tiles[k % 2]), barrier = shared_address(full + k % 2);
        if (bug != 3)
            AWAIT(empty + k % 2, k / 2 % 2 ^ (bug != 4)); // ! 1 4
        int bytes = bug == 5 ? 20480 : bug == 6 ? 8192 : 16384;
        RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)); // ! 3 5
        RUN("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(tile), "l"(&maps.a), "r"(64 * k), "r"(64 * me), "r"(barrier)); // ! 7
        RUN("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], 3;" ::"r"(tile + 8192 + 4096 * me), "l"(&maps.b), "r"(64 * k), "r"(32 * me), "r"(barrier)); // ! 2
    }
    if (t < 128) {
        float d[32] = {};
        for (int k = 0; k < maps.steps; k++) {
            unsigned tile = shared_address(tiles[k % 2]);
            if (bug != 8)
                AWAIT(full + k % 2, k / 2 % 2);
            begin_products();
#pragma unroll
            for (int step = 0; step < 128; step += 32)
                multiply(d, tile + step, tile + 8192 + step); // ! 6 8
            RUN("wgmma.commit_group.sync.aligned;" ::);
            if (bug == 9)
                neighbours[2 + 128 * me + t] = d[0] + 1; // ! 9
            if (bug != 7)
                RUN("wgmma.wait_group.sync.aligned 0;" ::);
            if (t < 2)
                RUN("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(empty + k % 2, t)));
            RUN("wgmma.wait_group.sync.aligned 0;" ::);
        }
        for (int half = 0; half < 2; half++) {
#pragma unroll
            for (int i = 0; i < 32; i++)
                if (t / 64 == half)
                    result[t % 64 / 32 * 16 + t % 32 / 4 + i % 4 / 2 * 8][i / 4 * 8 + t % 4 * 2 + i % 2] = d[i]; // ! 10
            if (bug != 11)
                RUN("fence.proxy.async.shared::cta;" ::);
            if (bug != 12)
                SYNC_CONSUMERS();
            if (t == 0) {
                RUN("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];" ::"l"(&maps.c), "r"(64 * me + 32 * half), "r"(shared_address(result))); // ! 11 12
                RUN("cp.async.bulk.commit_group;" ::);
                if (bug != 10)
                    RUN("cp.async.bulk.wait_group.read 0;" ::);
            }
            SYNC_CONSUMERS();
        }
    }
    __syncwarp();
    SYNC_CLUSTER();
    if (t == 0) {
        int other;
        asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(other) : "r"(in_block(&rank, me ^ 1)) : "memory"); // ! 13
        neighbours[me] = other;
    }
    if (bug == 14 && t == 32)
        rank = 2; // ! 14
    __syncwarp();
    if (bug != 13)
        SYNC_CLUSTER();
}
