// Two blocks of 64 threads swap tiles, with libcu++'s barriers. `bug` plants one mistake, which shows at the line that
// is marked for it.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/ptx>

using Barrier = cuda::barrier<cuda::thread_scope_block>;

__device__ void await(Barrier &barrier) { barrier.wait_parity(0); }

extern "C" __global__ void __cluster_dims__(2, 1, 1) exchange(int *out, int bug)
{
    __shared__ alignas(16) int sent[64], received[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ Barrier full;
    auto cluster = cooperative_groups::this_cluster();
    unsigned t = threadIdx.x, other = cluster.block_rank() ^ 1;

    if (bug == 1)
        cluster.map_shared_rank(sent, other)[t] = 0; // ! 1
    if (t == 0)
        init(&full, 1); // ! 2 3
    if (bug == 2 && t == 32)
        await(full); // ! 2
    sent[t] = other * 64 + t; // ! 4
    if (bug != 4 || t >= 32)
        cuda::ptx::fence_proxy_async();
    if (bug == 3)
        __syncthreads();
    else
        cluster.sync();
    if (t == 0) {
        uint64_t *far = cluster.map_shared_rank(cuda::device::barrier_native_handle(full), other);
        int *to = cluster.map_shared_rank(received, other);
        (void)cuda::device::barrier_arrive_tx(full, 1, bug == 5 ? 512 : 256);
        cuda::ptx::cp_async_bulk(cuda::ptx::space_cluster, cuda::ptx::space_shared, to, sent, 256, far); // ! 3 4 6
    }
    if (bug == 6)
        cluster.sync();
    await(full); // ! 5
    out[blockIdx.x * 64 + t] = received[t];
    if (bug != 6)
        cluster.sync();
}
