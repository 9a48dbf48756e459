// A program for test_capture_gpu.py. Usage: attributes KIND [graph]. It prints a digest of its results.
// Each kernel keeps a histogram in local memory, so that the backend has something to gain.
#include <cooperative_groups.h>
#include <cstdio>
#include <string>
#include <vector>

namespace cg = cooperative_groups;
constexpr int BLOCKS = 128, THREADS = 128, N = BLOCKS * THREADS;

__device__ __forceinline__ unsigned draw(unsigned state, int rounds)
{
    unsigned bins[16] = {};
    for (int round = 0; round < rounds; round++)
        bins[(state = state * 1664525 + 1013904223) >> 28] += round;
    for (int bin = 0; bin < 16; bin++)
        state = state * 31 + bins[bin];
    return state;
}

__global__ void plain(unsigned *out, const unsigned *in, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = draw(in[i] + i, rounds);
}

__global__ void cluster(unsigned *out, const unsigned *in, int rounds)
{
    __shared__ unsigned own[THREADS];
    cg::cluster_group group = cg::this_cluster();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    own[threadIdx.x] = draw(in[i] + i, rounds);
    group.sync();
    out[i] = group.map_shared_rank(own, (group.block_rank() + 1) % group.num_blocks())[threadIdx.x];
    group.sync();
}

__global__ void cooperative(unsigned *out, unsigned *in, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    in[i] = draw(in[i] + i, rounds);
    cg::this_grid().sync();
    out[i] = in[gridDim.x * blockDim.x - 1 - i];
}

__global__ void early(unsigned *out, const unsigned *in, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
    out[i] = draw(in[N - 1 - i] + i, rounds);
}

__device__ float total;

__global__ void atomics(unsigned *out, const unsigned *in, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = draw(in[i] + i, rounds);
    atomicAdd(&total, out[i] * 1e-9f);
}

int main(int argc, char **argv)
{
    std::string kind = argv[1];
    cudaLaunchAttribute attribute = {cudaLaunchAttributePriority};
    void *kernel = kind == "atomics" ? (void *)atomics : (void *)plain;
    unsigned *buffers[2], digest = 0;
    cudaStream_t stream;

    if (kind == "cluster")
        kernel = (void *)cluster, attribute.id = cudaLaunchAttributeClusterDimension, attribute.val.clusterDim = {4, 1, 1};
    if (kind == "cooperative")
        kernel = (void *)cooperative, attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = 1;
    if (kind == "early") {
        kernel = (void *)early, attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attribute.val.programmaticStreamSerializationAllowed = 1;
    }
    cudaStreamCreate(&stream);
    for (unsigned *&buffer : buffers) {
        kind == "managed" ? cudaMallocManaged(&buffer, N * 4)
        : kind == "pool"  ? cudaMallocAsync(&buffer, N * 4, stream)
                          : cudaMalloc(&buffer, N * 4);
        cudaMemsetAsync(buffer, 1, N * 4, stream);
    }
    if (argc > 2)
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int step = 0, rounds = 500; step < 4; step++) {
        cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, stream, &attribute, 1};
        void *args[] = {&buffers[~step & 1], &buffers[step & 1], &rounds};
        cudaLaunchKernelExC(&config, kernel, args);
    }
    if (argc > 2) {
        cudaGraph_t graph;
        cudaGraphExec_t instance;
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&instance, graph);
        cudaGraphDestroy(graph);
        for (int launch = 0; launch < 3; launch++)
            cudaGraphLaunch(instance, stream);
    }
    std::vector<unsigned> results(N);
    cudaMemcpy(results.data(), buffers[0], N * 4, cudaMemcpyDeviceToHost);
    for (unsigned word : results)
        digest = digest * 16777619 + word;
    printf("%08x\n", digest);
    return cudaGetLastError() != cudaSuccess;
}
