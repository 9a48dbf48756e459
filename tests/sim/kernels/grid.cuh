// What the kernels of grid_correct.cu and grid_faulty.cu have in common.
// All run as 4 blocks of 64 threads, with 1,024 zeros of output and 1,024 words of input that count up from 0.
#include <cooperative_groups.h>
#include <cuda/atomic>

namespace cg = cooperative_groups;

#define T ((int)threadIdx.x)
#define B ((int)blockIdx.x)
#define G (64 * B + T)
#define REQUIRE(condition) ((condition) ? (void)0 : __trap())
#define VOLATILE(place) (*(volatile int *)&(place))

constexpr int BLOCKS = 4, THREADS = 256, SUM = 255 * 256 / 2;
constexpr unsigned ALL = ~0U;

using DeviceAtomic = cuda::atomic_ref<int, cuda::thread_scope_device>;
using BlockAtomic = cuda::atomic_ref<int, cuda::thread_scope_block>;

// Whether this block is the last to come, for all its threads.
__device__ inline bool is_last(int *counter)
{
    return __syncthreads_or(T == 0 && atomicAdd(counter, 1) == BLOCKS - 1);
}

__device__ inline int sum_of(const int *values, int count)
{
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}
