// Bulk and tensor copies that a product does not use.
#include <cooperative_groups.h>

struct alignas(64) TensorMap { unsigned long long opaque[16]; };

#define RUN(...) asm volatile(__VA_ARGS__ : "memory")

__device__ inline unsigned shared_address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__device__ inline void prepare(unsigned barrier, int bytes)
{
    RUN("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier));
    RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes));
}

__device__ inline void await(unsigned barrier)
{
    RUN("{.reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra AGAIN;}" ::"r"(barrier));
}

// One thread loads a box, shows it as it lies in shared memory, and then stores or adds it to another tensor.
extern "C" __global__ void move_box(unsigned char *image, const __grid_constant__ TensorMap from,
                                    const __grid_constant__ TensorMap to, int bytes, int x, int y, int adds)
{
    __shared__ alignas(1024) unsigned char tile[8192];
    __shared__ unsigned long long full;

    prepare(shared_address(&full), bytes);
    RUN("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, 1}], [%4];"
        ::"r"(shared_address(tile)), "l"(&from), "r"(x), "r"(y), "r"(shared_address(&full)));
    await(shared_address(&full));
    for (int i = 0; i < bytes; i++)
        image[i] = tile[i];
    if (adds)
        RUN("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, 1}], [%3];"
            ::"l"(&to), "r"(max(x, 0)), "r"(max(y, 0)), "r"(shared_address(tile)));
    else
        RUN("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, 1}], [%3];"
            ::"l"(&to), "r"(max(x, 0)), "r"(max(y, 0)), "r"(shared_address(tile)));
    RUN("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::);
}

// Each of four blocks of 32 sends its neighbour words in three ways. All add what they got into `out`.
extern "C" __global__ void __cluster_dims__(2, 2) ring(unsigned *out)
{
    __shared__ alignas(16) unsigned mine[32], got[96];
    __shared__ unsigned long long full;
    auto cluster = cooperative_groups::this_cluster();
    unsigned t = threadIdx.x, next = (cluster.block_rank() + 1) % 4;
    unsigned there = shared_address(cluster.map_shared_rank(got, next));
    unsigned barrier = shared_address(cluster.map_shared_rank(&full, next));

    mine[t] = t + 100 * (blockIdx.x + 2 * blockIdx.y);
    got[64 + t] = 5;
    RUN("fence.proxy.async;" ::);
    if (t == 0)
        prepare(shared_address(&full), sizeof got);
    cluster.sync();
    if (t == 0)
        RUN("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
            ::"r"(there), "r"(shared_address(mine)), "r"(barrier));
    RUN("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
        ::"r"(there + 128 + 4 * t), "r"(2 * t), "r"(barrier));
    RUN("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];"
        ::"r"(there + 256 + 4 * t), "r"(t), "r"(barrier));
    await(shared_address(&full));
    cluster.sync();
    atomicAdd(cluster.map_shared_rank(got + 32 + t, 0), 1);
    cluster.sync();
    RUN("fence.proxy.async;" ::);
    __syncthreads();
    if (t == 0)
        RUN("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 384;"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(out), "r"(shared_address(got)));
}
