// Two warp-specialised products, of halves and of TF32. Their tiles overhang the matrices.
#include "cutlass.cuh"

#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Rows = cutlass::layout::RowMajor;

template <class T, class Tile, class Cluster, class Schedule, class EpilogueSchedule> bool multiply()
{
    const int m = 200, n = 248, k = 168, align = 16 / sizeof(T);
    using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
        Sm90, OpClassTensorOp, T, Rows, align, T, cutlass::layout::ColumnMajor, align, float, Tile, Cluster,
        cutlass::gemm::collective::StageCount<3>, Schedule>::CollectiveOp;
    using Kernel = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int>, Mainloop,
                                                        Epilogue<Tile, Cluster, Rows, EpilogueSchedule>>;
    auto deep = make_stride(int64_t(k), _1(), int64_t(0)), wide = make_stride(int64_t(n), _1(), int64_t(0));

    return run<cutlass::gemm::device::GemmUniversalAdapter<Kernel>>(
        {cutlass::gemm::GemmUniversalMode::kGemm,
         {m, n, k},
         {random_array<T>(m * k), deep, random_array<T>(n * k), deep},
         {{1.3f, 0.7f}, random_array<float>(m * n), wide, random_array<float>(m * n), wide}});
}

int main()
{
    namespace gemm = cutlass::gemm;
    namespace epilogue = cutlass::epilogue;

    return !(multiply<cutlass::half_t, Shape<_128, _128, _64>, Shape<_2, _1, _1>, gemm::KernelTmaWarpSpecializedCooperative,
                      epilogue::TmaWarpSpecializedCooperative>() &&
             multiply<float, Shape<_64, _64, _32>, Shape<_2, _2, _1>, gemm::KernelTmaWarpSpecializedPingpong,
                      epilogue::TmaWarpSpecialized>());
}
