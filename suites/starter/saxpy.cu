// y = a * x + y. The suite defines ITEMS: how many elements each thread handles.
extern "C" __global__ void saxpy(float *y, const float *x, float a, int n)
{
    const int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const int i = first + k * blockDim.x;
        if (i < n)
            y[i] = fmaf(a, x[i], y[i]);
    }
}

// The plain version, which every variant is checked against.
extern "C" __global__ void saxpy_plain(float *y, const float *x, float a, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = fmaf(a, x[i], y[i]);
}
