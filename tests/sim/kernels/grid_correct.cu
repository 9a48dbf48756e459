// Correct idioms that share global memory, or compute with undefined values. Each asserts what it can of its result.
#include "grid.cuh"
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/semaphore>

#define KERNEL(name) extern "C" __global__ void name(int *out, const int *in)

KERNEL(last_block_as_in_the_manual)
{
    __shared__ bool last;
    if (T == 0) {
        out[1 + B] = in[B];
        __threadfence();
        last = atomicInc((unsigned *)out, BLOCKS) == BLOCKS - 1;
    }
    __syncthreads();
    if (last && T < 32)
        REQUIRE(sum_of(out + 1, BLOCKS) == 6);
    if (last && T == 40)
        out[0] = 0;
}

KERNEL(last_block_after_every_thread_fences)
{
    out[1 + G] = in[G];
    __threadfence();
    __syncthreads();
    if (is_last(out))
        REQUIRE(sum_of(out + 1, THREADS) == SUM);
}

KERNEL(last_block_after_one_thread_fences_for_all)
{
    out[1 + G] = in[G];
    __syncthreads();
    if (T == 0)
        __threadfence();
    if (is_last(out))
        REQUIRE(sum_of(out + 1, THREADS) == SUM);
}

KERNEL(last_block_with_volatile_partial_sums)
{
    if (T == 0) {
        VOLATILE(out[1 + B]) = in[B];
        __threadfence();
    }
    if (is_last(out))
        out[8 + T] = VOLATILE(out[1 + T % BLOCKS]);
}

KERNEL(volatile_values_that_may_be_stale)
{
    VOLATILE(out[G]) = VOLATILE(out[255 - G]) + in[G];
    atomicAdd(&out[THREADS], 1);
}

KERNEL(last_thread)
{
    out[1 + G] = in[G];
    __threadfence();
    if (atomicAdd(out, 1) == THREADS - 1)
        REQUIRE(sum_of(out + 1, THREADS) == SUM);
}

KERNEL(last_warp_told_by_a_shuffle)
{
    out[1 + G] = in[G];
    __threadfence();
    __syncwarp();
    if (__shfl_sync(ALL, T % 32 ? 0 : atomicAdd(out, 1), 0) == THREADS / 32 - 1)
        REQUIRE(sum_of(out + 1, THREADS) == SUM);
}

KERNEL(last_block_reads_an_atomic_total)
{
    atomicAdd(&out[1], in[G]);
    __threadfence();
    __syncthreads();
    if (is_last(out) && T == 0) {
        REQUIRE(out[1] == SUM);
        out[0] = out[1] = 0;
    }
}

KERNEL(lock_for_every_thread)
{
    while (atomicCAS(out, 0, 1)) {}
    __threadfence();
    out[1] += in[G];
    if (++out[2] == THREADS)
        REQUIRE(out[1] == SUM);
    __threadfence();
    atomicExch(out, 0);
}

KERNEL(lock_held_by_a_block)
{
    if (T == 0) {
        while (VOLATILE(out[0]) || atomicExch(out, 1)) {}
        __threadfence();
    }
    __syncthreads();
    out[1 + (T + B) % 64] += in[G];
    __syncthreads();
    if (T == 0) {
        __threadfence();
        VOLATILE(out[0]) = 0;
    }
}

KERNEL(ticket_lock_by_acquire_and_release)
{
    if (T % 16)
        return;
    const int ticket = DeviceAtomic(out[0]).fetch_add(1, cuda::memory_order_relaxed);
    while (DeviceAtomic(out[1]).load(cuda::memory_order_acquire) != ticket) {}
    REQUIRE(out[2]++ == ticket);
    DeviceAtomic(out[1]).store(ticket + 1, cuda::memory_order_release);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

KERNEL(library_semaphore)
{
    if (T % 32 == 0) {
        semaphore.acquire();
        out[0] += in[G];
        semaphore.release();
    }
}

KERNEL(chained_scan_from_the_last_block)
{
    int *flags = out, *sums = out + 64;
    if (T == 0 && B < BLOCKS - 1) {
        while (!VOLATILE(flags[B + 1])) {}
        __threadfence();
    }
    __syncthreads();
    sums[G] = in[G] + (B < BLOCKS - 1 ? sums[64 * B + 127 - T] : 0);
    if (B == 0)
        REQUIRE(sums[192 + T] == 192 + T);
    __syncthreads();
    if (T == 0) {
        __threadfence();
        VOLATILE(flags[B]) = 1;
    }
}

KERNEL(volatile_data_behind_a_volatile_flag)
{
    if (G == 200) {
        out[1] = in[9];
        __threadfence();
        VOLATILE(out[0]) = 1;
    } else if (G == 3) {
        while (!VOLATILE(out[0])) {}
        REQUIRE(VOLATILE(out[1]) == 9);
        out[0] = 0;
    }
}

KERNEL(value_and_flag_in_one_volatile_word)
{
    int before = 1;
    while (T == 0 && B && !(before = VOLATILE(out[B - 1]))) {}
    if (T == 0)
        VOLATILE(out[B]) = before + in[B];
}

KERNEL(own_grid_barrier_in_rounds)
{
    int *values = out + 1;
    for (int round = 0; round < in[3]; round++) {
        values[round % 2 * THREADS + G] = round + G;
        __syncthreads();
        if (T == 0) {
            __threadfence();
            atomicAdd(out, 1);
            while (VOLATILE(out[0]) < (round + 1) * BLOCKS) {}
            __threadfence();
        }
        __syncthreads();
        REQUIRE(values[round % 2 * THREADS + 255 - G] == round + 255 - G);
    }
}

KERNEL(grid_sync_between_steps)
{
    out[G] = in[G];
    for (int step = 0; step < in[4]; step++) {
        cg::this_grid().sync();
        const int next = out[(G + 65) % THREADS];
        cg::this_grid().sync();
        out[G] = next;
    }
    REQUIRE(out[G] == (G + 4) % THREADS);
}

KERNEL(work_queue)
{
    __shared__ int item;
    for (;;) {
        if (T == 0)
            item = atomicAdd(out, 1);
        __syncthreads();
        const int own = item;
        __syncthreads();
        if (own >= 12)
            break;
        out[64 + 64 * own + T] += in[T];
    }
}

KERNEL(producers_and_consumers)
{
    int *ready = out + 128, *items = out + 256;
    if (B >= 2) {
        const int slot = atomicAdd(&out[0], 1);
        items[slot] = in[G];
        __threadfence();
        atomicExch(&ready[slot], 1);
    } else {
        const int slot = atomicAdd(&out[1], 1);
        while (!atomicAdd(&ready[slot], 0)) {}
        __threadfence();
        REQUIRE(items[slot] >= 128);
    }
}

KERNEL(flag_within_a_block)
{
    if (T == 40) {
        out[8 + B] = in[7];
        BlockAtomic(out[B]).store(1, cuda::memory_order_release);
    } else if (T == 0) {
        while (!BlockAtomic(out[B]).load(cuda::memory_order_acquire)) {}
        REQUIRE(out[8 + B] == 7);
    }
    atomicAdd_block(&out[16 + B], 1);
}

KERNEL(named_barrier_before_the_flag)
{
    if (B == 1 && T >= 32) {
        out[T] = in[T];
        asm volatile("barrier.arrive 1, 64;" ::: "memory");
    } else if (B == 1) {
        asm volatile("barrier.sync 1, 64;" ::: "memory");
        if (T == 0)
            DeviceAtomic(out[0]).store(1, cuda::memory_order_release);
    } else if (B == 0) {
        while (!DeviceAtomic(out[0]).load(cuda::memory_order_acquire)) {}
        REQUIRE(out[32 + T % 32] == 32 + T % 32);
    }
}

KERNEL(compaction_with_warp_aggregated_atomics)
{
    if (in[G] % 3)
        return;
    const auto group = cg::coalesced_threads();
    int first;
    if (group.thread_rank() == 0)
        first = atomicAdd(out, group.size());
    out[1 + group.shfl(first, 0) + group.thread_rank()] = in[G];
}

KERNEL(aggregation_by_key)
{
    const int key = in[G] % 5;
    const unsigned peers = __match_any_sync(ALL, key);
    int first;
    if (T % 32 == __ffs(peers) - 1)
        first = atomicAdd(&out[key], __popc(peers));
    out[64 * (key + 1) + __shfl_sync(peers, first, __ffs(peers) - 1) + __popc(peers & ((1U << T % 32) - 1))] = G;
}

KERNEL(breadth_first_by_levels)
{
    int *level_of = out + 1;
    for (int level = 1; level < in[5]; level++) {
        if (level == 1 ? G < 3 : level_of[G] == level) {
            for (int edge = 0; edge < in[6]; edge++) {
                const int next = in[(G * 7 + edge * 43) % THREADS];
                if (level_of[next] == 0) {
                    level_of[next] = level + 1;
                    out[0] = 1;
                }
            }
        }
        cg::this_grid().sync();
    }
}

KERNEL(breadth_first_with_a_queue)
{
    int *seen = out + 1, *queue = out + 512;
    const int next = in[G * 7 % 100];
    if (!seen[next] && atomicExch(&seen[next], 1) == 0)
        queue[atomicAdd(out, 1)] = next;
}

KERNEL(shortest_paths_relax_edges)
{
    const int through = out[G % 50] - in[G], to = in[G * 7 % 50];
    if (through < out[to])
        atomicMin(&out[to], through);
}

KERNEL(maximum_guarded_by_a_plain_read)
{
    __shared__ int best;
    if (T == 0)
        best = 0;
    __syncthreads();
    if (in[G] > best)
        atomicMax(&best, in[G]);
    __syncthreads();
    if (T == 0 && best > out[0])
        atomicMax(out, best);
}

KERNEL(float_maximum_by_compare_and_swap)
{
    const float own = in[G * 7 % THREADS];
    int old = out[0];
    while (__int_as_float(old) < own) {
        const int assumed = old;
        old = atomicCAS(out, assumed, __float_as_int(own));
        if (old == assumed)
            break;
    }
}

KERNEL(double_add_by_compare_and_swap)
{
    auto *word = (unsigned long long *)out;
    unsigned long long old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, __double_as_longlong(in[G] + __longlong_as_double(assumed)));
    } while (assumed != old);
    out[2 + G] = __longlong_as_double(old) < SUM + 1;
}

KERNEL(byte_add_by_compare_and_swap)
{
    const int shift = in[G] % 4 * 8;
    unsigned *word = (unsigned *)out + in[G] / 4 % 3, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, (assumed & ~(255U << shift)) | ((assumed >> shift) + 1 & 255) << shift);
    } while (assumed != old);
    out[8 + G] = (assumed >> shift & 255) < 22;
}

KERNEL(hash_table_insert)
{
    const int key = in[G] % 90 + 1;
    for (int slot = key * 37 % 128;; slot = (slot + 1) % 128) {
        int found = out[slot];
        if (found == 0)
            found = atomicCAS(&out[slot], 0, key);
        if (found == 0 || found == key) {
            atomicAdd(&out[128 + slot], 1);
            break;
        }
    }
}

KERNEL(search_that_stops_early)
{
    for (int i = G; i < in[1000] && !out[0]; i += THREADS)
        if (in[i] % 97 == 96)
            out[0] = 1;
}

KERNEL(every_block_fills_the_same_table)
{
    out[T] = in[T] * 3;
    __syncthreads();
    out[64 + G] = out[63 - T];
}

KERNEL(unwanted_values_go_to_a_spare_place)
{
    __shared__ int kept[2][33];
    kept[T / 32][in[T] % 2 ? T % 32 : 32] = in[G];
    __syncwarp();
    out[G] = kept[T / 32][T % 32 | 1];
}

KERNEL(exclusive_scan_takes_an_unset_value_off_again)
{
    __shared__ int values[64];
    if (T % 32 < 9)
        values[T] = 1;
    const int own = VOLATILE(values[T]);
    int sum = own;
    for (int step = 1; step < 32; step *= 2) {
        const int lower = __shfl_up_sync(ALL, sum, step);
        sum += T % 32 >= step ? lower : 0;
    }
    REQUIRE(T % 32 > 9 || sum - own == T % 32);
}

KERNEL(neighbouring_bytes)
{
    ((char *)out)[T * BLOCKS + B] += in[G];
}

KERNEL(in_place_behind_a_barrier)
{
    const int mirrored = out[64 * B + 63 - T];
    __syncthreads();
    out[G] = mirrored + in[G];
}

KERNEL(in_place_row_sum_by_shuffles)
{
    int sum = out[G] + in[G];
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(ALL, sum, step);
    if (T % 32 == 0)
        out[G + 5] = sum;
}

KERNEL(written_only_after_every_block_has_read)
{
    const int first = out[0];
    REQUIRE(first == 0);
    cg::this_grid().sync();
    if (G == 255)
        out[0] = 1;
}

KERNEL(absent_lanes_are_masked_off)
{
    const int lane = T % 32, count = in[20];
    const unsigned mask = __ballot_sync(ALL, lane < count);
    if (lane >= count)
        return;
    int by_branch = lane, by_product = lane, by_bits = lane;
    for (int step = 16; step; step /= 2) {
        const int other = __shfl_down_sync(mask, by_branch, step), there = lane + step < count;
        if (there)
            by_branch += other;
        by_product += __shfl_down_sync(mask, by_product, step) * in[there];
        by_bits += __shfl_down_sync(mask, by_bits, step) & -in[there];
    }
    REQUIRE(lane || (by_branch == 190 && by_product == 190 && by_bits == 190));
}

KERNEL(only_the_first_lane_of_a_half_warp_is_used)
{
    if (T >= 16)
        return;
    int sum = in[T];
    for (int step = 8; step; step /= 2)
        sum += __shfl_down_sync(0xffff, sum, step);
    REQUIRE(T || sum == 120);
}

KERNEL(library_scans_of_ragged_groups)
{
    if (in[T] % 32 % 3)
        return;
    const auto group = cg::coalesced_threads();
    REQUIRE(cg::reduce(group, in[1], cg::plus<int>()) == 11);
    REQUIRE(cg::exclusive_scan(group, in[1]) == group.thread_rank());
}

KERNEL(variable_set_only_where_it_is_used)
{
    int best, count = 0;
    for (int i = 0; i < in[G] % 5; i++)
        best = count++ ? max(best, in[i]) : in[i];
    if (count)
        out[G] = best;
}

__device__ __noinline__ int around(const int *middle, int offset) { return middle[offset]; }

KERNEL(pointers_into_local_arrays)
{
    int low[8], high[8];
    struct {
        int first[3], second[5];
    } both;
    for (int i = 0; i < in[8]; i++)
        low[i] = high[i] = ((int *)&both)[i] = i;
    for (const int *p = high + 8; p != high; p -= in[1])
        REQUIRE(p[-1] == p - high - 1);
    REQUIRE(around(low + 4, T % 8 - 4) == T % 8 && around(high + 8, -1 - T % 8) == 7 - T % 8);
    REQUIRE(around(both.second, -1) == 2);
}

__device__ __noinline__ int nest(const int *outer, int depth)
{
    int left[2] = {depth, depth}, right[2] = {1, 1};
    return depth ? nest(depth % 2 ? left : outer, depth - 1) + around(right, T % 2) : outer[T % 2];
}

KERNEL(local_arrays_in_recursion)
{
    REQUIRE(nest(in, in[4]) == 5);
}

struct alignas(16) Padded {
    char tag;
    int value;
};
__device__ Padded kept[THREADS];

KERNEL(padding_goes_through_a_variable)
{
    Padded own[4];
    for (int i = 0; i < in[4]; i++) {
        own[i].tag = i;
        own[i].value = in[G];
    }
    kept[G] = own[in[T] % 4];
    __syncthreads();
    const Padded other = kept[G ^ 1];
    REQUIRE(other.value == (G ^ 1) && other.tag == (T ^ 1) % 4);
}
