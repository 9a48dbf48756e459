// What the programs share: checks, arrays, a digest and a stopwatch.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        if (cudaError_t error = (call)) {                                                \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error)); \
            exit(2);                                                                     \
        }                                                                                \
    } while (0)

static unsigned random_word()
{
    static uint64_t state = 1;
    return (state = state * 6364136223846793005ull + 1442695040888963407ull) >> 32;
}

// From -0.5 to 0.5.
static float random_float()
{
    return random_word() / 4294967296.0f - 0.5f;
}

static int cdiv(int a, int b)
{
    return (a + b - 1) / b;
}

template <class T> static T *zeros(size_t n)
{
    T *device;
    CHECK(cudaMalloc(&device, n * sizeof(T)));
    CHECK(cudaMemset(device, 0, n * sizeof(T)));
    return device;
}

template <class T> static T *upload(const std::vector<T> &host)
{
    T *device = zeros<T>(host.size());
    CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

template <class T> static std::vector<T> download(const T *device, size_t n)
{
    std::vector<T> host(n);
    CHECK(cudaMemcpy(host.data(), device, n * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
}

template <class T> static unsigned digest(const T *device, size_t n)
{
    unsigned hash = 2166136261u;
    for (unsigned char byte : download((const unsigned char *)device, n * sizeof(T)))
        hash = (hash ^ byte) * 16777619;
    return hash;
}

// Runs the steps, and reports the time of all but the first, which loads the kernels.
template <class Step> static void run_steps(int steps, Step step)
{
    cudaEvent_t start, stop;
    float ms;

    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    step(0);
    CHECK(cudaEventRecord(start));
    for (int i = 1; i < steps; i++)
        step(i);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaGetLastError());
    CHECK(cudaEventElapsedTime(&ms, start, stop));
    fprintf(stderr, "gpu_ms %f\n", ms);
}
