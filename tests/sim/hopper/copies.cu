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

// It gives up, so that a wrong count of bytes cannot hang a GPU.
__device__ inline void await(unsigned barrier)
{
    unsigned done = 0;

    for (long long start = clock64(); !done;) {
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done) : "r"(barrier) : "memory");
        if (!done && clock64() - start > 2000000000)
            __trap();
    }
}

// One thread loads `bytes`, shows how they lie in shared memory, and then stores or adds them to another tensor.
template <class Load, class Store> __device__ void move(unsigned *image, int shown, int bytes, Load load, Store store)
{
    __shared__ alignas(1024) unsigned tile[2048];
    __shared__ unsigned long long full;

    for (int i = 0; i < shown / 4; i++)
        tile[i] = 0;
    prepare(shared_address(&full), bytes);
    load(shared_address(tile), shared_address(&full));
    await(shared_address(&full));
    for (int i = 0; i < shown / 4; i++)
        image[i] = tile[i];
    store(shared_address(tile));
    RUN("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::);
}

#define MAPS const __grid_constant__ TensorMap from, const __grid_constant__ TensorMap to

extern "C" __global__ void move_box(unsigned *image, MAPS, int shown, int bytes, int x, int y, int adds)
{
    move(image, shown, bytes, [&](unsigned tile, unsigned full) {
        RUN("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, 1}], [%4];"
            ::"r"(tile), "l"(&from), "r"(x), "r"(y), "r"(full));
    }, [&](unsigned tile) {
        if (adds)
            RUN("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, 1}], [%3];"
                ::"l"(&to), "r"(max(x, 0)), "r"(max(y, 0)), "r"(tile));
        else
            RUN("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, 1}], [%3];"
                ::"l"(&to), "r"(max(x, 0)), "r"(max(y, 0)), "r"(tile));
    });
}

// From channel 8 of the pixel (x, y) of image 1, moved by (2, 1), to the start of the target.
extern "C" __global__ void move_pixels(unsigned *image, MAPS, int bytes, int x, int y)
{
    move(image, bytes, bytes, [&](unsigned tile, unsigned full) {
        RUN("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {8, %2, %3, 1}], [%4], {%5, %6};"
            ::"r"(tile), "l"(&from), "r"(x), "r"(y), "r"(full), "h"((short)2), "h"((short)1));
    }, [&](unsigned tile) {
        RUN("cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group [%0, {%1, %1, %1}], [%2];"
            ::"l"(&to), "r"(0), "r"(tile));
    });
}

// Adds 256 bytes with no map.
extern "C" __global__ void add_floats(unsigned *image, const float *from, float *to)
{
    move(image, 256, 256, [&](unsigned tile, unsigned full) {
        RUN("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];" ::"r"(tile), "l"(from), "r"(full));
    }, [&](unsigned tile) {
        RUN("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 256;" ::"l"(to), "r"(tile));
    });
}

// Each pair of halves gives x * 2 + 1, or 0 where x is the NaN that a tensor map fills in.
extern "C" __global__ void skip_fill(unsigned *x)
{
    asm("fma.rn.oob.f16x2 %0, %0, %1, %2;" : "+r"(x[threadIdx.x]) : "r"(0x40004000), "r"(0x3c003c00));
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
