// Loops with many constants in doubles.

// A Chebyshev series by Clenshaw's recurrence, on three values, in a 2-D block.
__device__ double chebyshev(double x)
{
    double next = 0, after = 0;

#pragma unroll
    for (int k = 72; k > 0; k--) {
        double now = fma(2 * x, next, (k % 3 ? 0.7 : -0.9) / (k * k + 1) - after);
        after = next;
        next = now;
    }
    return fma(x, next, -after);
}

extern "C" __global__ void chebyshev_map(double *out, const double *in, int width, int pixels, int rounds)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    double a = in[i], b = in[pixels + i], c = in[2 * pixels + i];

    for (int round = 0; round < rounds; round++)
        a = chebyshev(a), b = chebyshev(b), c = chebyshev(c);
    out[i] = a + b * c;
}

// A ratio of two long polynomials on two values, iterated until it settles.
__device__ double rational(double x)
{
    double above = 0.3, below = 0.1;

#pragma unroll
    for (int k = 1; k <= 38; k++) {
        above = fma(above, x, 0.9 / (k + 2.3));
        below = fma(below, x, 1.1 / (40.7 - k));
    }
    return above * (1 - 0.25 * below);
}

extern "C" __global__ void fixed_point(double *out, const float *in, int n, int limit)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double x = in[i], y = in[n + i];

    for (int step = 0; step < limit; step++) {
        x = rational(x) + 0.5 * y;
        y = rational(y) - 0.5 * x;
        if (x == y) {
            out[i] = step;
            return;
        }
    }
    out[i] = x + y;
}
