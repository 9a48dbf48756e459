// Its specialised form relies on every kind of fact, and it keeps state in a variable.
__constant__ int order[8] = {5, 2, 7, 0, 3, 6, 1, 4};
__device__ unsigned launches;

__constant__ struct {
    unsigned first, bias;
} limits;

struct Step {
    short spare, size;
};

extern "C" __global__ void mix(unsigned *out, const unsigned *in, int n, Step step)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, item[8];

#pragma unroll 1
    for (int k = 0; k < 8; k++) item[order[k]] = in[i] * (k + 1);
    out[i] = item[2] + gridDim.x * 1000 + blockDim.x + limits.bias * step.size;
    out[i] += in[i] % n;
    if (i == 0) atomicAdd(&launches, 1);
}
