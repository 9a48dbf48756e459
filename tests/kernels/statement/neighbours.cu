// With 32 registers `mix` spills. Each kernel owns the spills and the stack of what it calls, and no others.
__device__ __noinline__ double mix(const double *p, int n)
{
    double a[40], sum = 0;
    for (int i = 0; i < 40; i++) a[i] = p[i];
    for (int k = 0; k < n; k++) {
#pragma unroll
        for (int i = 0; i < 40; i++) a[i] = a[i] * a[(i + 7) % 40] + 1;
    }
    for (int i = 0; i < 40; i++) sum += a[i];
    return sum;
}

__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ int triple(int n) { return n * 3; }
__device__ __noinline__ int framed(int n) { volatile int b[8]; b[n & 7] = n; return b[3]; }
__device__ int (*table[2])(int) = {triple, framed};

extern "C" __global__ void calls(double *p, int n) { p[0] = mix(p, n); }
extern "C" __global__ void alone(double *p) { p[0] = 1 / p[1]; }
extern "C" __global__ void recurses(int *p, int n) { volatile int c[16]; c[n] = 1; p[0] = fib(n) + c[2]; }
extern "C" __global__ void points(int *p, int n) { p[0] = table[n & 1](n); }

// It calls malloc, and not the function in its table, which has the largest frame of those whose address is taken.
struct Shape {
    __device__ virtual int area(int n) { volatile int b[20]; b[n] = 1; return b[3]; }
};
extern "C" __global__ void makes(Shape **p) { *p = new Shape; }
