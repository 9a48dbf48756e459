// Correct kernels that are hard on the scheduler or look wrong to a checker. Each asserts its own result.
// All run as 2 blocks of 64 threads, with 256 words of output and 256 of input that count up from 0.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <mma.h>

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int *out, const int *in)
#define T ((int)threadIdx.x)
#define REQUIRE(condition) ((condition) ? (void)(out[255] = 1) : __trap())

constexpr int SUM = 63 * 64 / 2;

KERNEL(spin_lock_within_a_warp)
{
    __shared__ int lock, total;
    if (T == 0)
        lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {}
    __threadfence_block();
    total += in[T];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    REQUIRE(total == SUM);
}

KERNEL(warps_take_turns_by_acquire_and_release)
{
    __shared__ int serving, total;
    cuda::atomic_ref<int, cuda::thread_scope_block> turn(serving);
    if (T == 0)
        serving = total = 0;
    __syncthreads();
    for (int ticket = 1 - T / 32; T % 32 == 0 && ticket < 64; ticket += 2) {
        while (turn.load(cuda::memory_order_acquire) != ticket) {}
        total += in[ticket];
        turn.store(ticket + 1, cuda::memory_order_release);
    }
    __syncthreads();
    REQUIRE(total == SUM);
}

KERNEL(volatile_flag_with_fences)
{
    __shared__ volatile int flag;
    __shared__ int data[32];
    if (T == 0)
        flag = 0;
    __syncthreads();
    if (T >= 32) {
        data[T - 32] = in[T];
        __syncwarp();
        if (T == 32) {
            __threadfence_block();
            flag = 1;
        }
    } else {
        while (!flag)
            __nanosleep(20);
        __threadfence_block();
        REQUIRE(data[31 - T] == 63 - T);
    }
}

KERNEL(block_waits_for_a_later_one)
{
    if (blockIdx.x == 1 && T == 0) {
        out[1] = 77;
        __threadfence();
        atomicExch(&out[0], 1);
    }
    while (T == 0 && !atomicAdd(&out[0], 0)) {}
    __syncthreads();
    REQUIRE(*(volatile int *)&out[1] == 77);
}

KERNEL(producer_and_consumer_on_named_barriers)
{
    __shared__ int slot[32];
    for (int round = 0; round < in[4]; round++) {
        if (T < 32) {
            slot[T] = in[T] + round;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            REQUIRE(slot[63 - T] == 63 - T + round);
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

KERNEL(rounds_on_an_mbarrier)
{
    __shared__ int stage[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0)
        init(&barrier, 64);
    __syncthreads();
    for (int round = 0; round < in[5]; round++) {
        stage[T] = in[T] * round;
        barrier.arrive_and_wait();
        REQUIRE(stage[63 - T] == (63 - T) * round);
        barrier.arrive_and_wait();
    }
}

KERNEL(copies_that_complete_on_an_mbarrier)
{
    __shared__ alignas(16) int stage[2][64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0)
        init(&barrier, 64);
    __syncthreads();
    cuda::memcpy_async(&stage[0][T], &in[T], cuda::aligned_size_t<4>(4), barrier);
    cuda::memcpy_async(cg::this_thread_block(), stage[1], in + 64, cuda::aligned_size_t<16>(256), barrier);
    barrier.arrive_and_wait();
    REQUIRE(stage[0][63 - T] + stage[1][T] == 127);
}

KERNEL(block_wide_pipeline)
{
    __shared__ int stage[2][64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int next = 0, round = 0; round < 4; round++) {
        for (; next < 4 && next < round + 2; next++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stage[next % 2], in + 64 * next, sizeof stage[0], pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        REQUIRE(stage[round % 2][63 - T] == 64 * round + 63 - T);
        pipeline.consumer_release();
    }
}

KERNEL(group_copy)
{
    __shared__ int stage[64];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, stage, in, sizeof stage);
    cg::wait(block);
    REQUIRE(stage[63 - T] == 63 - T);
}

KERNEL(halves_meet_on_their_own_masks)
{
    __shared__ int stage[64];
    stage[T] = in[T];
    __syncwarp(T & 16 ? 0xffff0000 : 0xffff);
    REQUIRE(stage[T ^ 15] == (T ^ 15));
}

KERNEL(shuffle_from_two_branches)
{
    int v;
    if (T % 2)
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(v) : "r"(in[T]));
    else
        asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // even" : "=r"(v) : "r"(-in[T]));
    REQUIRE(v == (T % 2 ? 1 - T : T + 1));
}

KERNEL(lanes_reconverge_after_a_ragged_loop)
{
    int v = 0;
    for (int i = 0; i < in[T] % 7; i++)
        v += __builtin_expect(in[i] == 5, 0) ? atomicAdd(&out[0], 1) : 1;
    out[64 * blockIdx.x + T + 1] = v;
    REQUIRE(__activemask() == ~0U);
}

KERNEL(coalesced_and_wide_groups)
{
    auto whole = cg::tiled_partition<64>(cg::this_thread_block());
    REQUIRE(cg::reduce(whole, in[T], cg::plus<int>()) == SUM);
    if (T % 4 == 0)
        REQUIRE(cg::reduce(cg::coalesced_threads(), 1, cg::plus<int>()) == 8);
}

KERNEL(barrier_after_early_returns)
{
    __shared__ int stage[64];
    stage[T] = in[T];
    if (T >= in[40])
        return;
    __syncthreads();
    REQUIRE(stage[39 - T] == 39 - T);
}

KERNEL(everyone_stores_the_same_value)
{
    __shared__ int found;
    if (T == 0)
        found = 0;
    __syncthreads();
    if (in[T] % 5 == 0)
        found = 1;
    __syncthreads();
    REQUIRE(found);
}

KERNEL(undefined_values_are_discarded)
{
    __shared__ int some[64];
    __shared__ alignas(4) unsigned char bytes[4 * 64];
    if (T < 50)
        some[T] = in[T];
    bytes[4 * T + 1] = T;
    __syncthreads();
    const int v = *(volatile int *)&some[T], word = *(volatile int *)&bytes[4 * T];
    REQUIRE((T < in[50] ? v : T) == T);
    REQUIRE(!((T < in[50]) & (v != T)));
    REQUIRE((word >> 8 & 255) == T);
}

KERNEL(cub_on_partial_tiles)
{
    using Load = cub::BlockLoad<int, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockMergeSort<int, 64, 3>;
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Reduce::TempStorage reduce;
    } storage;
    int keys[3];
    Load(storage.load).Load(in, keys, in[100], -1);
    __syncthreads();
    Sort(storage.sort).Sort(keys, [](int a, int b) { return a > b; });
    REQUIRE(keys[0] == max(99 - 3 * T, -1));
    __syncthreads();
    const int sum = Reduce(storage.reduce).Sum(in[T], in[20]);
    REQUIRE(T > 0 || sum == 190);
}

KERNEL(wmma_with_rows_left_unset)
{
    using namespace nvcuda::wmma;
    __shared__ alignas(32) half a[2][16][16], b[2][16][16];
    __shared__ alignas(32) float c[2][16][16];
    const int w = T / 32, lane = T % 32;
    for (int i = lane; i < 256; i += 32) {
        if (i / 16 < in[10])
            a[w][i / 16][i % 16] = i / 16;
        b[w][i / 16][i % 16] = i % 16;
    }
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 1);
    load_matrix_sync(left, a[w][0], 16);
    load_matrix_sync(right, b[w][0], 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c[w][0], sum, 16, mem_row_major);
    REQUIRE(c[w][lane % 10][lane / 2] == 1 + 16 * (lane % 10) * (lane / 2));
}

struct Shape {
    __device__ virtual int area() const = 0;
};
struct Square : Shape {
    int side;
    __device__ int area() const override { return side * side; }
};
struct Strip : Shape {
    int length;
    __device__ int area() const override { return length; }
};

__device__ __noinline__ int area_of(const Shape &shape) { return shape.area(); }

KERNEL(virtual_calls)
{
    Square square;
    Strip strip;
    square.side = strip.length = in[T];
    REQUIRE(area_of(T % 3 ? (Shape &)square : strip) == (T % 3 ? T * T : T));
}

__device__ int primes[] = {2, 3, 5, 7};
__device__ int *middle = &primes[2];
__constant__ const char *names[] = {"zero", "one"};

KERNEL(initialised_addresses)
{
    REQUIRE(middle[in[1]] == 7 && names[T % 2][1] == "en"[T % 2]);
}

KERNEL(time_passes)
{
    const long long start = clock64();
    while (clock64() < start + 5000) {}
    REQUIRE(clock() != 0);
}
