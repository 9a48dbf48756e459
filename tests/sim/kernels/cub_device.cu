// CUB's device-wide algorithms. Their host side needs a GPU, so these kernels start the agents that CUB's own start.
// `prepare` and then `run` have a block of 128 threads for each tile of 512 items. `work` starts as zeros.
#include <cub/agent/agent_histogram.cuh>
#include <cub/agent/agent_radix_sort_onesweep.cuh>
#include <cub/agent/agent_reduce.cuh>
#include <cub/agent/agent_scan.cuh>
#include <cub/device/dispatch/dispatch_rle.cuh>
#include <cub/device/dispatch/dispatch_select_if.cuh>

using namespace cub;
using namespace cub::detail;
using Plus = cuda::std::plus<>;

constexpr int THREADS = 128, ITEMS = 4, TILE = THREADS * ITEMS, DIGITS = 256;
enum Algorithm { REDUCE, SCAN, SCAN_IN_PLACE, SCAN_WIDE, SELECT, SELECT_IN_PLACE, RUNS, RADIX_SORT, HISTOGRAM };

// Too large to share a word with its tile's status, so its look-back goes by release and acquire.
struct Wide {
    int sum, spare[4];
    __device__ Wide operator+(const Wide &other) const { return {sum + other.sum}; }
};

struct IsOdd {
    __device__ bool operator()(int value) const { return value & 1; }
};

struct OwnBin {
    template <CacheLoadModifier>
    __device__ void BinSelect(int sample, int &bin, bool valid)
    {
        bin = valid ? sample : bin;
    }
};

template <typename State>
__device__ State packed_tiles(char *work)
{
    State tiles;
    tiles.d_tile_descriptors = (typename State::TxnWord *)work;
    return tiles;
}

__device__ ScanTileState<Wide> wide_tiles(char *work)
{
    ScanTileState<Wide> tiles;
    tiles.d_tile_status = (ScanTileState<Wide>::StatusWord *)work;
    tiles.d_tile_partial = (Wide *)(work + 1024);
    tiles.d_tile_inclusive = (Wide *)(work + 4096);
    return tiles;
}

__device__ Wide *wide_items(char *work) { return (Wide *)(work + 8192); }

template <typename Agent>
__device__ typename Agent::TempStorage &storage()
{
    extern __shared__ __align__(16) char shared[];
    return *(typename Agent::TempStorage *)shared;
}

__device__ void reduce_all(int *out, int *in, int n)
{
    using Policy = AgentReducePolicy<THREADS, ITEMS, int, 4, BLOCK_REDUCE_WARP_REDUCTIONS, LOAD_LDG>;
    using Agent = reduce::AgentReduce<Policy, int *, int *, int, Plus, int>;
    const int first = blockIdx.x * TILE;
    const int sum = Agent(storage<Agent>(), in, Plus()).ConsumeRange(first, min(n, first + TILE));
    if (threadIdx.x == 0)
        atomicAdd(out, sum);
}

template <typename T>
__device__ void scan_all(T *out, T *in, int n, ScanTileState<T> tiles)
{
    using Policy = AgentScanPolicy<THREADS, ITEMS, int, BLOCK_LOAD_WARP_TRANSPOSE, LOAD_DEFAULT,
                                   BLOCK_STORE_WARP_TRANSPOSE, BLOCK_SCAN_WARP_SCANS>;
    using Agent = scan::AgentScan<Policy, T *, T *, Plus, NullType, int, T, false>;
    Agent(storage<Agent>(), in, out, Plus(), {}).ConsumeRange(n, tiles, 0);
}

__device__ void select_odd(int *out, int *in, int n, char *work)
{
    using Policy = AgentSelectIfPolicy<THREADS, ITEMS, BLOCK_LOAD_WARP_TRANSPOSE, LOAD_DEFAULT, BLOCK_SCAN_WARP_SCANS>;
    using Context = select::streaming_context_t<int, false>;
    using Agent = select::AgentSelectIf<Policy, int *, NullType *, int *, IsOdd, NullType, int, Context,
                                        SelectImpl::SelectPotentiallyInPlace>;
    auto tiles = packed_tiles<ScanTileState<int>>(work);
    const Context context(nullptr, nullptr, n, true);
    Agent(storage<Agent>(), in, nullptr, out, {}, {}, n, context).ConsumeRange(gridDim.x, tiles, (int *)(work + 4096));
}

__device__ void find_runs(int *lengths, int *in, int n, char *work)
{
    using Policy = AgentRlePolicy<THREADS, ITEMS, BLOCK_LOAD_WARP_TRANSPOSE, LOAD_DEFAULT, false, BLOCK_SCAN_WARP_SCANS>;
    using Agent = rle::AgentRle<Policy, int *, int *, int *, cuda::std::equal_to<>, int>;
    auto tiles = packed_tiles<ReduceByKeyScanTileState<int, int>>(work);
    Agent(storage<Agent>(), in, (int *)(work + 8192), lengths, {}, n).ConsumeRange(gridDim.x, tiles, (int *)(work + 4096));
}

// `work` has each digit's first place, a counter, and the look-back.
__device__ void sort_by_low_byte(int *out, int *in, int n, int *work)
{
    using Policy = AgentRadixSortOnesweepPolicy<THREADS, ITEMS, int, 1, RADIX_RANK_MATCH_EARLY_COUNTS_ANY,
                                                BLOCK_SCAN_RAKING_MEMOIZE, RADIX_SORT_STORE_DIRECT, 8>;
    using Agent = radix_sort::AgentRadixSortOnesweep<Policy, false, int, NullType, int, int>;
    Agent(storage<Agent>(), work + 2 * DIGITS, work + DIGITS, nullptr, work, out, in, nullptr, nullptr, n, 0, 8).Process();
}

__device__ void count_digits(int *out, int *in, int n, int *work)
{
    using Policy = AgentHistogramPolicy<THREADS, ITEMS, BLOCK_LOAD_DIRECT, LOAD_LDG, true, BLEND, true>;
    using Agent = histogram::AgentHistogram<Policy, DIGITS, 1, 1, int *, int, OwnBin, OwnBin, int>;
    int bins = DIGITS, *private_bins = work + DIGITS;
    OwnBin own;
    Agent agent(storage<Agent>(), in, &bins, &bins, &out, &private_bins, &own, &own);
    agent.InitBinCounters();
    agent.ConsumeTiles(n, 1, n, gridDim.x, GridQueue<int>(work));
    agent.StoreOutput();
}

extern "C" __global__ void prepare(int *out, int *in, char *work, int n, int algorithm)
{
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) {
        if (algorithm == SCAN_IN_PLACE || algorithm == SELECT_IN_PLACE)
            out[i] = in[i];
        if (algorithm == SCAN_WIDE)
            wide_items(work)[i].sum = in[i];
        if (algorithm == RADIX_SORT && i < DIGITS)
            for (int k = 0; k < n; k++)
                ((int *)work)[i] += in[k] < i;
    }
    if (algorithm == SCAN_WIDE)
        wide_tiles(work).InitializeStatus(gridDim.x);
    else if (algorithm == RUNS)
        packed_tiles<ReduceByKeyScanTileState<int, int>>(work).InitializeStatus(gridDim.x);
    else if (algorithm < RUNS)
        packed_tiles<ScanTileState<int>>(work).InitializeStatus(gridDim.x);
}

extern "C" __global__ void run(int *out, int *in, char *work, int n, int algorithm)
{
    if (algorithm == REDUCE) {
        reduce_all(out, in, n);
    } else if (algorithm == SCAN || algorithm == SCAN_IN_PLACE) {
        scan_all(out, algorithm == SCAN ? in : out, n, packed_tiles<ScanTileState<int>>(work));
    } else if (algorithm == SCAN_WIDE) {
        scan_all(wide_items(work), wide_items(work), n, wide_tiles(work));
        __syncthreads();
        for (int i = blockIdx.x * TILE + threadIdx.x; i < min(n, (blockIdx.x + 1) * TILE); i += THREADS)
            out[i] = wide_items(work)[i].sum;
    } else if (algorithm == SELECT || algorithm == SELECT_IN_PLACE) {
        select_odd(out, algorithm == SELECT ? in : out, n, work);
    } else if (algorithm == RUNS) {
        find_runs(out, in, n, work);
    } else if (algorithm == RADIX_SORT) {
        sort_by_low_byte(out, in, n, (int *)work);
    } else {
        count_digits(out, in, n, (int *)work);
    }
}
