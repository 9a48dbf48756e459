// CUB's collectives, which its device-wide algorithms are made of, each in a kernel that a suite can launch.
#include <cub/cub.cuh>

constexpr int THREADS = 64, ITEMS = 4, TILE = THREADS * ITEMS;

struct Less {
    template <class T> __device__ bool operator()(T a, T b) const { return a < b; }
};

struct Differ {
    __device__ bool operator()(unsigned a, unsigned b) const { return a % 3 != b % 3; }
};

// Loads a tile, lets `work` change it, and stores it. Each step has shared memory of its own.
template <class T, class Work> __device__ void on_tile(T *out, const T *in, int n, Work work)
{
    using Load = cub::BlockLoad<T, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<T, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ typename Load::TempStorage load;
    __shared__ typename Store::TempStorage store;
    int start = blockIdx.x * TILE;
    T items[ITEMS];

    Load(load).Load(in + start, items, n - start, T(1));
    __syncthreads();
    work(items);
    __syncthreads();
    Store(store).Store(out + start, items, n - start);
}

#define KERNEL(name, T, Collective, ...)                             \
    extern "C" __global__ void name(T *out, const T *in, int n)      \
    {                                                                \
        __shared__ typename Collective::TempStorage storage;         \
        on_tile(out, in, n, [&](T(&items)[ITEMS]) { __VA_ARGS__; }); \
    }

using RadixSort = cub::BlockRadixSort<unsigned, THREADS, ITEMS>;
using MergeSort = cub::BlockMergeSort<unsigned, THREADS, ITEMS>;
using RakingScan = cub::BlockScan<unsigned, THREADS>;
using WarpScans = cub::BlockScan<float, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
using Reduce = cub::BlockReduce<float, THREADS, cub::BLOCK_REDUCE_RAKING>;
using Exchange = cub::BlockExchange<unsigned, THREADS, ITEMS>;
using Heads = cub::BlockDiscontinuity<unsigned, THREADS>;
using Histogram = cub::BlockHistogram<unsigned, THREADS, ITEMS, THREADS, cub::BLOCK_HISTO_ATOMIC>;

KERNEL(radix_sort, unsigned, RadixSort, RadixSort(storage).Sort(items, 0, 8))
KERNEL(merge_sort, unsigned, MergeSort, MergeSort(storage).Sort(items, Less()))
KERNEL(raking_scan, unsigned, RakingScan, RakingScan(storage).ExclusiveSum(items, items))
KERNEL(warp_scans, float, WarpScans, WarpScans(storage).InclusiveSum(items, items))
KERNEL(reduce, float, Reduce, float sum = Reduce(storage).Sum(items); if (threadIdx.x == 0) items[0] = sum)
KERNEL(exchange, unsigned, Exchange, Exchange(storage).BlockedToStriped(items, items))
KERNEL(heads, unsigned, Heads, unsigned flags[ITEMS]; Heads(storage).FlagHeads(flags, items, Differ());
       for (int i = 0; i < ITEMS; i++) items[i] += flags[i])
KERNEL(histogram, unsigned, Histogram, __shared__ unsigned bins[THREADS]; for (unsigned &item : items) item %= THREADS;
       Histogram(storage).Histogram(items, bins); __syncthreads(); items[0] = bins[threadIdx.x])
