// Each kernel reads a local array through a table that is not, in the end, what its initialiser says.
__constant__ int pick[4] = {0, 1, 2, 3};

extern "C" __global__ void table_crash(unsigned *out, const unsigned *in)
{
    unsigned v[4], sum = 0;
    for (int i = 0; i < 4; i++) v[i] = in[threadIdx.x * 4 + i];
    for (int i = 0; i < 4; i++) sum = sum * 3 + v[pick[i]];
    out[threadIdx.x] = sum;
}

struct Order {
    mutable int at[8];
};
__constant__ const Order order = {{3, 1, 2, 0, 7, 5, 6, 4}};

extern "C" __global__ void mutable_table(unsigned *out, const unsigned *in)
{
    unsigned v[8], sum = 0;
    for (int i = 0; i < 8; i++) v[i] = in[threadIdx.x * 8 + i];
    for (int i = 0; i < 8; i++) sum = sum * 3 + v[order.at[i]];
    out[threadIdx.x] = sum;
}

// The host never writes `route`, which is all that `frozen` promises. The kernel does, through `current`.
__device__ int route[8] = {3, 1, 2, 0, 7, 5, 6, 4};
__device__ int *current = route;

extern "C" __global__ void table_behind_pointer(unsigned *out, const unsigned *in)
{
    unsigned v[8], sum = 0;
    if (threadIdx.x < 8) current[threadIdx.x] = in[threadIdx.x] % 8;
    __syncthreads();
    for (int i = 0; i < 8; i++) v[i] = in[threadIdx.x * 8 + i];
    for (int i = 0; i < 8; i++) sum = sum * 3 + v[route[i]];
    out[threadIdx.x] = sum;
}

// It is const, and still the suite sets it.
__constant__ const int fixed[8] = {3, 1, 2, 0, 7, 5, 6, 4};

extern "C" __global__ void const_table(unsigned *out, const unsigned *in)
{
    unsigned v[8], sum = 0;
#pragma unroll 1
    for (int i = 0; i < 8; i++) v[fixed[i]] = in[threadIdx.x * 8 + i];
    for (int i = 0; i < 8; i++) sum = sum * 3 + v[i];
    out[threadIdx.x] = sum;
}
