// Launches the pipeline of the simulator's tests with one planted bug, for racecheck.sh.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

__device__ bool has_given_up;

// A race can leave an mbarrier in a state that nobody ends, so each wait gives up after about a third of a second.
__device__ void await_briefly(const void *barrier, unsigned parity)
{
    unsigned done = 0;

    for (long long start = clock64(); !done && clock64() - start < 600'000'000;)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done) : "r"((unsigned)__cvta_generic_to_shared(barrier)), "r"(parity) : "memory");
    if (!done)
        has_given_up = true;
}

#define AWAIT await_briefly
#include "../../tests/sim/hopper/pipeline.cu"

static TensorMap make_map(bool is_output, cuuint64_t width, cuuint64_t height, cuuint32_t box_height)
{
    cuuint64_t dims[] = {width, height}, stride = width * (is_output ? 4 : 2);
    cuuint32_t box[] = {64, box_height}, steps[] = {1, 1};
    CUtensorMap map;
    void *data;

    if (cudaMalloc(&data, stride * height) || cudaMemset(data, 0, stride * height) ||
        cuTensorMapEncodeTiled(&map, is_output ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, data,
                               dims, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                               is_output ? CU_TENSOR_MAP_SWIZZLE_NONE : CU_TENSOR_MAP_SWIZZLE_128B,
                               CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
        exit(2);
    return *(TensorMap *)&map;
}

int main(int, char **argv)
{
    Maps maps = {4, make_map(false, 256, 128, 64), make_map(false, 256, 64, 32), make_map(true, 64, 128, 32)};
    cudaLaunchAttribute cluster = {.id = cudaLaunchAttributeClusterDimension};
    cudaLaunchConfig_t launch = {.gridDim = 2, .blockDim = 160, .attrs = &cluster, .numAttrs = 1};
    int *neighbours;

    cluster.val.clusterDim = {2, 1, 1};
    cudaMalloc(&neighbours, 258 * sizeof(int));
    cudaError_t error = cudaLaunchKernelEx(&launch, pipeline, maps, neighbours, atoi(argv[1]));
    bool gave_up = false;
    error = error ? error : cudaMemcpyFromSymbol(&gave_up, has_given_up, sizeof gave_up);
    printf("the launch ended with %s%s\n", cudaGetErrorName(error), gave_up ? ", and a wait gave up" : "");
}
