// A convolution with padding, a stride and a dilation. It loads and stores through im2col maps.
#include "cutlass.cuh"

#include <cutlass/conv/collective/collective_builder.hpp>
#include <cutlass/conv/convnd_problem_shape.hpp>
#include <cutlass/conv/device/conv_universal_adapter.hpp>
#include <cutlass/conv/kernel/conv_universal.hpp>

using Images = cutlass::layout::TensorNHWC;

int main()
{
    using T = cutlass::half_t;
    using Tile = Shape<_64, _64, Shape<_64>>;
    using Cluster = Shape<_1, _2, _1>;
    constexpr auto forward = cutlass::conv::Operator::kFprop;
    using Problem = cutlass::conv::ConvProblemShape<forward, 2>;
    using Mainloop = cutlass::conv::collective::CollectiveBuilder<
        Sm90, OpClassTensorOp, forward, T, Images, 8, T, Images, 8, float, Tile, Cluster,
        cutlass::conv::collective::StageCount<3>, cutlass::conv::collective::KernelScheduleAuto>::CollectiveOp;
    using Kernel = cutlass::conv::kernel::ConvUniversal<Problem, Mainloop,
                                                        Epilogue<Tile, Cluster, Images, cutlass::epilogue::TmaWarpSpecialized>>;
    Problem problem(cutlass::conv::Mode::kCrossCorrelation, {3, 13, 11, 72}, {96, 3, 3, 72}, {1, 1}, {1, 2}, {2, 1}, {1, 2}, 1);
    Kernel::StrideC stride = {{problem.stride_C[2], problem.stride_C[1], problem.stride_C[0]}, {}, {}};

    return !run<cutlass::conv::device::ConvUniversalAdapter<Kernel>>(
        {problem,
         {random_array<T>(problem.size_A()), random_array<T>(problem.size_B())},
         {{1.3f, 0.7f}, random_array<float>(problem.size_C()), stride, random_array<float>(problem.size_C()), stride}});
}
