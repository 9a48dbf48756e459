// For CUTLASS's kernels on numbers that are not whole, so that rounding shows. Its own examples use whole ones.
#pragma once

#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/kernel_hardware_info.hpp>

#include <random>
#include <vector>

using namespace cute;
using cutlass::arch::OpClassTensorOp;
using cutlass::arch::Sm90;

template <class T> T *random_array(size_t count)
{
    static std::mt19937 generator;
    std::vector<T> numbers(count);
    T *array;

    for (T &number : numbers)
        number = T(std::uniform_real_distribution<float>(-2, 2)(generator));
    cudaMalloc(&array, count * sizeof(T));
    cudaMemcpy(array, numbers.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return array;
}

template <class Operation> bool run(typename Operation::Arguments arguments)
{
    Operation operation;

    return operation.can_implement(arguments) == cutlass::Status::kSuccess &&
           operation(arguments) == cutlass::Status::kSuccess && cudaDeviceSynchronize() == cudaSuccess;
}

template <class Tile, class Cluster, class Layout, class Schedule>
using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float, float, Layout, 4,
    float, Layout, 4, Schedule>::CollectiveOp;
