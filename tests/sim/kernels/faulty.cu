// Kernels that a checker must flag. A comment that begins with ! gives the kind, on each line that may be named.
// All run as 2 blocks of 64 threads, with 256 words of output and 256 of input that count up from 0.
#include <cuda_pipeline.h>
#include <cuda/barrier>

#define KERNEL(name) extern "C" __global__ void name(int *out, const int *in)
#define T ((int)threadIdx.x)

__constant__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ int counters[4];

KERNEL(before_the_buffer)
{
    out[T] = in[T - 1]; // ! out-of-bounds
}

KERNEL(into_the_next_shared_array)
{
    __shared__ int first[64], second[64];
    first[T] = second[T] = in[T];
    __syncthreads();
    out[T] = first[T + in[1]] + second[63 - T]; // ! out-of-bounds
}

KERNEL(past_dynamic_shared)
{
    extern __shared__ int none[];
    none[T] = in[T]; // ! out-of-bounds
}

KERNEL(past_a_local_array)
{
    int own[8];
    for (int i = 0; i < 8; i++)
        own[i] = in[i];
    out[T] = own[in[T] % 9]; // ! out-of-bounds
}

KERNEL(past_a_constant)
{
    out[T] = table[in[T] % 9]; // ! out-of-bounds
}

KERNEL(past_a_variable)
{
    atomicAdd(&counters[T % 5], 1); // ! out-of-bounds
}

KERNEL(null_function)
{
    out[T] = ((int (*)(int))(size_t)in[0])(T); // ! out-of-bounds
}

__device__ __noinline__ int descend(int *out, int depth)
{
    return out[0] = descend(out, depth + 1) ^ depth; // ! out-of-bounds
}

KERNEL(endless_recursion)
{
    descend(out, in[0]); // ! out-of-bounds
}

KERNEL(misaligned_shared)
{
    __shared__ int words[130];
    *(long long *)&words[2 * T + in[1]] = T; // ! misaligned
    __syncthreads();
    out[T] = words[T];
}

KERNEL(two_writers)
{
    __shared__ int last;
    last = in[T]; // ! race
    __syncthreads();
    out[T] = last;
}

KERNEL(second_barrier_missing)
{
    __shared__ int stage[64];
    for (int i = 0; i < in[3]; i++) {
        stage[T] = in[T] + i; // ! race
        __syncthreads();
        out[T] += stage[63 - T]; // ! race
    }
}

KERNEL(lockstep_reduction)
{
    __shared__ volatile int sums[96];
    sums[T] = sums[T + 32] = 0; // ! race
    __syncthreads();
    sums[T] = in[T];            // ! race
    if (T < 16)
        sums[T] += sums[T + 16]; // ! race
    out[T] = sums[T];
}

KERNEL(syncwarp_across_warps)
{
    __shared__ int stage[64];
    stage[T] = in[T]; // ! race
    __syncwarp();
    out[T] = stage[T ^ 32]; // ! race
}

KERNEL(syncwarp_of_the_wrong_half)
{
    __shared__ int stage[64];
    stage[T] = in[T]; // ! race
    __syncwarp(T & 16 ? 0xffff0000 : 0xffff);
    out[T] = stage[T ^ 16]; // ! race
}

KERNEL(flag_without_fences)
{
    __shared__ volatile int flag, data;
    if (T == 0)
        flag = 0;
    __syncthreads();
    if (T == 32) {
        data = in[5]; // ! race
        flag = 1;
    } else if (T == 0) {
        while (!flag) {}
        out[0] = data; // ! race
    }
}

KERNEL(lock_without_fences)
{
    __shared__ int lock, total;
    if (T == 0)
        lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {}
    total += in[T] + 1; // ! race
    atomicExch(&lock, 0);
    __syncthreads();
    out[T] = total;
}

KERNEL(atomic_then_plain)
{
    __shared__ int total;
    if (T == 0)
        total = 0;
    __syncthreads();
    atomicAdd(&total, in[T]); // ! race
    out[T] = total;           // ! race
}

KERNEL(copy_not_awaited)
{
    __shared__ int stage[2][64];
    for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&stage[i][T], &in[T], 4); // ! race
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    out[T] = stage[0][63 - T];
    out[T] += stage[1][T]; // ! race
}

KERNEL(arrival_not_awaited)
{
    __shared__ int stage[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (T == 0)
        init(&barrier, 64);
    __syncthreads();
    stage[T] = in[T]; // ! race
    auto token = barrier.arrive();
    out[T] = stage[63 - T]; // ! race
    barrier.wait(cuda::std::move(token));
}

KERNEL(read_only_load_of_output)
{
    out[T + 64 * blockIdx.x] = T;     // ! race
    out[128 + T] = __ldg(&out[T + 64]); // ! race
}

KERNEL(undefined_branch)
{
    int own[8];
    for (int i = 0; i < in[7]; i++)
        own[i] = in[i];
    const int v = own[T % 8]; // ! uninitialized
    if (v > 3)
        atomicAdd(out, 1);
}

KERNEL(undefined_address)
{
    __shared__ int index[64];
    if (T % 2)
        index[T] = T;
    __syncthreads();
    const int v = index[63 - T]; // ! uninitialized
    out[T] = in[v & 63];
}

KERNEL(undefined_by_way_of_a_shuffle_and_memory)
{
    __shared__ int first[64], second[64];
    if (T != in[9])
        first[T] = T;
    __syncthreads();
    const int v = first[T]; // ! uninitialized
    second[T] = __shfl_xor_sync(~0, v, 1) * 3;
    __syncthreads();
    if (T == 40)
        out[0] = second[8];
}

KERNEL(whole_warps_at_different_barriers)
{
    if (T < 32) {
        out[T] = 1;
        __syncthreads(); // ! divergent-barrier
    }
    out[T] += 2;
    __syncthreads(); // ! divergent-barrier
    out[T] *= 3;
}

__device__ void finish(int *out, int value)
{
    out[T] = value;
    __syncthreads(); // ! divergent-barrier
}

KERNEL(one_barrier_called_from_both_sides)
{
    if (T < 32)
        finish(out, 1);
    else
        finish(out + in[64], in[T]);
}

KERNEL(shuffle_against_barrier)
{
    int v = in[T];
    if (T % 2)
        v = __shfl_sync(~0, v, 0); // ! divergent-barrier
    __syncthreads();               // ! divergent-barrier
    out[T] = v;
}

KERNEL(trapped)
{
    if (in[T] == 50)
        __trap(); // ! trap
}
