// A long polynomial that a loop evaluates three times a trip, each time on the result before.
#define TERMS 88

struct Series {
    double c[TERMS];
};

#define FOUR(i) 1.0 / (i + 3), -1.0 / (i + 5), 1.0 / (i + 7.5), -1.0 / (i + 11)
#define FORTY(i) FOUR(i), FOUR(i + 1), FOUR(i + 2), FOUR(i + 3), FOUR(i + 4), FOUR(i + 5), FOUR(i + 6), FOUR(i + 7), FOUR(i + 8), FOUR(i + 9)
__device__ Series series = {{FORTY(0), FORTY(10), FOUR(20), FOUR(21)}};

__device__ double polynomial(const Series &s, double x)
{
    double sum = 0;
#pragma unroll
    for (int i = 0; i < TERMS; i++)
        sum = fma(sum, x, s.c[i]);
    return sum;
}

__device__ void iterate(double *data, const Series &s, int steps)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    double x = data[t];
    for (int step = 0; step < steps; step++) {
        double a = polynomial(s, x), b = polynomial(s, fma(a, 0.01, x)), c = polynomial(s, fma(b, 0.02, x));
        x = fma(c, 0.001, x);
    }
    data[t] = x;
}

extern "C" __global__ void series_in_struct(double *data, Series s, int steps) { iterate(data, s, steps); }

extern "C" __global__ void series_in_table(double *data, int steps) { iterate(data, series, steps); }
