// Kernels that a checker must flag. A comment that begins with ! gives the kind, on each line that may be named.
#include "grid.cuh"

#define KERNEL(name) extern "C" __global__ void name(int *out, const int *in)

KERNEL(histogram_without_atomics)
{
    out[in[G] % 8] += 1; // ! race
}

KERNEL(total_of_the_blocks_without_atomics)
{
    if (T == 0)
        out[0] += in[B]; // ! race
}

KERNEL(blocks_overlap_by_one_byte)
{
    ((char *)out)[63 * B + T] = in[G]; // ! race
}

KERNEL(vector_store_over_a_neighbours_word)
{
    if (G == 0)
        *(int4 *)out = make_int4(1, 2, 3, 4); // ! race
    if (G == 255)
        out[8] = out[in[3]]; // ! race
}

KERNEL(shift_in_place_across_blocks)
{
    const int next = out[G + 1]; // ! race
    __syncthreads();
    out[G] = next + in[G]; // ! race
}

KERNEL(first_block_reads_what_the_last_writes)
{
    if (B == 0)
        REQUIRE(out[T] + 1); // ! race
    if (B == BLOCKS - 1)
        out[T] = in[G]; // ! race
}

KERNEL(blocks_add_to_the_same_rows)
{
    out[T] += in[G] + 1; // ! race
}

KERNEL(barrier_taken_for_the_grids)
{
    out[G] = in[G]; // ! race
    __threadfence();
    __syncthreads();
    out[256 + G] = out[255 - G]; // ! race
}

KERNEL(exchange_within_a_block)
{
    out[G] = in[G];             // ! race
    out[256 + G] = out[G ^ 32]; // ! race
}

KERNEL(exchange_within_a_warp)
{
    out[G] = __shfl_xor_sync(ALL, in[G], 1); // ! race
    out[256 + G] = __shfl_xor_sync(ALL, in[G], 2);
    out[512 + G] = out[G ^ 1]; // ! race
}

KERNEL(last_block_without_a_fence)
{
    if (T == 0)
        out[1 + B] = in[B]; // ! race
    if (is_last(out))
        out[8 + T] = out[1 + T % BLOCKS]; // ! race
}

KERNEL(last_block_with_volatile_in_place_of_a_fence)
{
    if (T == 0)
        VOLATILE(out[1 + B]) = in[B]; // ! race
    if (is_last(out))
        out[8 + T] = VOLATILE(out[1 + T % BLOCKS]); // ! race
}

KERNEL(volatile_data_and_flag_without_a_fence)
{
    if (G == 200) {
        VOLATILE(out[1]) = in[9]; // ! race
        VOLATILE(out[0]) = 1;
    } else if (G == 3) {
        while (!VOLATILE(out[0])) {}
        out[2] = VOLATILE(out[1]); // ! race
    }
}

KERNEL(last_block_with_a_fence_for_the_block)
{
    if (T == 0)
        out[1 + B] = in[B]; // ! race
    __threadfence_block();
    if (is_last(out))
        out[8 + T] = out[1 + T % BLOCKS]; // ! race
}

KERNEL(last_block_with_the_fence_too_early)
{
    __threadfence();
    if (T == 0)
        out[1 + B] = in[B]; // ! race
    if (is_last(out))
        out[8 + T] = out[1 + T % BLOCKS]; // ! race
}

KERNEL(last_block_counted_before_its_other_warp_wrote)
{
    out[1 + G] = in[G]; // ! race
    __threadfence();
    if (is_last(out))
        out[512 + T] = out[1 + T]; // ! race
}

KERNEL(last_block_reads_an_atomic_total_without_a_fence)
{
    if (T == 0)
        atomicAdd(&out[1], in[B]); // ! race
    if (is_last(out))
        out[8 + T] = out[1]; // ! race
}

KERNEL(counter_cleared_by_the_first_block)
{
    if (G == 0)
        out[0] = 0; // ! race
    __syncthreads();
    atomicAdd(out, in[G]); // ! race
}

KERNEL(atomics_of_block_scope)
{
    atomicAdd_block(out, 1); // ! race
}

KERNEL(lock_without_fences)
{
    if (T == 0) {
        while (atomicCAS(out, 0, 1)) {}
        out[1] += in[B + 1]; // ! race
        atomicExch(out, 0);
    }
}

KERNEL(two_locks_for_one_word)
{
    if (T == 0) {
        while (atomicCAS(&out[B % 2], 0, 1)) {}
        __threadfence();
        out[2] += in[B + 1]; // ! race
        __threadfence();
        atomicExch(&out[B % 2], 0);
    }
}

KERNEL(release_without_an_acquire)
{
    if (G == 200) {
        out[1] = in[9]; // ! race
        DeviceAtomic(out[0]).store(1, cuda::memory_order_release);
    } else if (G == 3) {
        while (!DeviceAtomic(out[0]).load(cuda::memory_order_relaxed)) {}
        out[2] = out[1]; // ! race
    }
}

KERNEL(acquire_without_a_release)
{
    if (G == 200) {
        out[1] = in[9]; // ! race
        DeviceAtomic(out[0]).store(1, cuda::memory_order_relaxed);
    } else if (G == 3) {
        while (!DeviceAtomic(out[0]).load(cuda::memory_order_acquire)) {}
        out[2] = out[1]; // ! race
    }
}

KERNEL(only_one_thread_waits_for_the_flag)
{
    if (G == 0) {
        out[1] = in[9]; // ! race
        DeviceAtomic(out[0]).store(1, cuda::memory_order_release);
    } else if (B == 1) {
        while (T == 0 && !DeviceAtomic(out[0]).load(cuda::memory_order_acquire)) {}
        out[2 + T] = out[1]; // ! race
    }
}

KERNEL(one_grid_sync_too_few)
{
    for (int step = 0; step < in[3]; step++) {
        out[G] = step + G; // ! race
        cg::this_grid().sync();
        out[256 + G] += out[255 - G]; // ! race
    }
}

KERNEL(maximum_without_an_atomic)
{
    if (T == 0 && in[G] > out[0]) // ! race
        out[0] = in[G];           // ! race
}

KERNEL(maximum_read_too_soon)
{
    atomicMax(out, in[G]); // ! race
    if (in[G] == out[0])   // ! race
        atomicAdd(&out[1], 1);
}

KERNEL(first_guess_is_also_stored)
{
    const int first = out[0]; // ! race
    int seen = first, guess;
    do {
        guess = seen;
        seen = atomicCAS(out, guess, guess + in[G]); // ! race
    } while (seen != guess);
    out[1 + G] = first;
}

KERNEL(claim_without_an_atomic)
{
    if (T == 0 && out[0] == 0) // ! race
        out[0] = B + 1;        // ! race
}

KERNEL(distinct_keys_counted_without_an_atomic)
{
    if (T == 0 && !out[1 + in[B] % 2]) { // ! race
        out[1 + in[B] % 2] = 1;          // ! race
        atomicAdd(out, 1);
    }
}

KERNEL(cells_that_test_their_neighbours)
{
    if (out[G + 1] == 0) // ! race
        out[G] = 1;      // ! race
}

KERNEL(flag_read_while_others_set_it)
{
    if (in[G] < 5)
        out[0] = 1;      // ! race
    out[1 + G] = out[0]; // ! race
}

KERNEL(lanes_store_to_one_shared_word)
{
    __shared__ int last[2];
    last[T / 32] = in[G]; // ! race
    __syncthreads();
    out[G] = last[0];
}

KERNEL(write_after_arriving)
{
    __shared__ int box[32];
    if (T < 32) {
        asm volatile("barrier.arrive 1, 64;" ::: "memory");
        box[T] = in[G]; // ! race
    } else {
        asm volatile("barrier.sync 1, 64;" ::: "memory");
        out[G] = box[T - 32]; // ! race
    }
}

KERNEL(global_write_after_arriving)
{
    if (T >= 32) {
        asm volatile("barrier.arrive 1, 64;" ::: "memory");
        out[G] = in[G]; // ! race
    } else {
        asm volatile("barrier.sync 1, 64;" ::: "memory");
        out[G] = out[G + 32]; // ! race
    }
}

KERNEL(into_the_next_local_array)
{
    int low[8] = {}, high[8] = {};
    low[in[G] % 9] = 1; // ! out-of-bounds
    high[in[G + 1] % 8] += 2;
    out[G] = low[in[G + 2] % 8] + high[in[G + 3] % 8];
}

__device__ __noinline__ void set(int *array, int index)
{
    array[index] = 1; // ! out-of-bounds
}

KERNEL(far_into_an_earlier_local_array_in_a_callee)
{
    int low[64] = {}, high[8] = {};
    set(low, in[G] % 64);
    set(high, -in[30]);
    out[G] = low[in[G] % 64] + high[in[G] % 8];
}

KERNEL(unset_accumulator)
{
    int sum;
    for (int i = 0; i <= in[G] % 8; i++) sum += in[G + i]; // ! uninitialized
    out[G] = sum;
}

KERNEL(index_set_only_if_found)
{
    int where;
    for (int i = 0; i < in[40]; i++) if (in[i] == T) where = i; // ! uninitialized
    out[G] = in[where];                                         // ! uninitialized
}

KERNEL(reduction_over_lanes_that_returned)
{
    if (T >= in[40])
        return;
    int least = in[G];
    for (int step = 16; step; step /= 2)
        least = min(least, __shfl_down_sync(ALL, least, step)); // ! uninitialized
    if (T % 32 == 0)
        out[G] = least;
}

KERNEL(shuffle_from_outside_the_mask)
{
    out[G] = __shfl_xor_sync(T & 16 ? 0xffff0000 : 0xffff, in[G], 16); // ! uninitialized
}

KERNEL(mask_narrower_than_the_lanes_that_shuffle)
{
    out[G] = __shfl_sync(0xffff, in[G], 20); // ! uninitialized
}

__device__ int2 pairs[THREADS];

KERNEL(unset_member_goes_through_a_variable)
{
    int2 own[4];
    for (int i = 0; i < in[4]; i++)
        own[i].x = in[i];
    pairs[G] = own[in[T] % 4];
    __syncthreads();
    out[G] = pairs[G ^ 1].y; // ! uninitialized
}
