// Eight small programs, written plainly, for bench/programs_gpu.py; and `graphs` and `launches`, for those alone.
// Usage: programs NAME. It prints a digest of its results, and on standard error the GPU time of its steps but the first.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

static unsigned random_word()
{
    static unsigned long long state = 1;
    return (state = state * 6364136223846793005ull + 1442695040888963407ull) >> 32;
}

template <class T, class Make> static T *array(size_t n, Make make)
{
    std::vector<T> host(n);
    for (size_t i = 0; i < n; i++)
        host[i] = make(i);
    T *device;
    cudaMalloc(&device, n * sizeof(T));
    cudaMemcpy(device, host.data(), n * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

static float *floats(size_t n)
{
    return array<float>(n, [](size_t) { return random_word() / 4294967296.0f - 0.5f; });
}

// Runs the steps, and prints the digest of `result`.
template <class Step> static int run(int steps, const void *result, size_t bytes, Step step)
{
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    step(0);
    cudaEventRecord(start);
    for (int i = 1; i < steps; i++)
        step(i);
    cudaEventRecord(stop);
    std::vector<unsigned> words(bytes / 4);
    cudaMemcpy(words.data(), result, bytes, cudaMemcpyDeviceToHost);
    unsigned digest = 0;
    for (unsigned word : words)
        digest = digest * 16777619 + word;
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    printf("%08x\n", digest);
    fprintf(stderr, "gpu_ms %f\n", ms);
    return cudaGetLastError() != cudaSuccess;
}

__global__ void jacobi(float *next, const float *u, const float *f, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        next[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - width] + u[i + width] - f[i]);
}

static int solver()
{
    int n = 1536;
    float *u[] = {floats(n * n), floats(n * n)}, *f = floats(n * n);
    return run(200, u[0], n * n * 4,
               [&](int i) { jacobi<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(u[~i & 1], u[i & 1], f, n, n); });
}

__global__ void try_keys(unsigned *best, unsigned first, int rounds)
{
    unsigned key = first + blockIdx.x * blockDim.x + threadIdx.x, w[16], h = 0x67452301;
    for (int i = 0; i < 16; i++)
        w[i] = key * (2 * i + 1);
    for (int r = 0; r < rounds; r++) {
        w[r & 15] = __funnelshift_l(w[r & 15] ^ w[(r + 2) & 15] ^ w[(r + 13) & 15], w[r & 15], 1);
        h = __funnelshift_l(h, h, 5) + w[r & 15] + 0x5a827999;
    }
    if (h < 1u << 16)
        atomicMin(best, h);
}

static int hashes()
{
    unsigned *best = array<unsigned>(1, [](size_t) { return ~0u; });
    return run(40, best, 4, [&](int i) { try_keys<<<4096, 256>>>(best, i << 20, 64); });
}

__global__ void dense(float *out, const float *in, const float *weights, int rows, int inputs, int outputs)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    if (o >= outputs || r >= rows)
        return;
    float sum = 0;
    for (int i = 0; i < inputs; i++)
        sum += in[r * inputs + i] * weights[i * outputs + o];
    out[r * outputs + o] = fmaxf(sum, 0);
}

__global__ void descend(float *weights, const float *in, const float *out, const float *want, int rows, int inputs,
                        int outputs, float rate)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (o >= outputs || i >= inputs)
        return;
    float slope = 0;
    for (int r = 0; r < rows; r++)
        slope += in[r * inputs + i] * (out[r * outputs + o] - want[r * outputs + o]);
    weights[i * outputs + o] -= rate * slope;
}

static int training()
{
    int rows = 1024, n = 1024;
    float *in = floats(rows * n), *weights = floats(n * n), *out = floats(rows * n), *want = floats(rows * n);
    return run(20, weights, n * n * 4, [&](int) {
        dense<<<dim3(n / 16, rows / 16), dim3(16, 16)>>>(out, in, weights, rows, n, n);
        descend<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(weights, in, out, want, rows, n, n, 1e-4f);
    });
}

__global__ void blur(unsigned char *out, const unsigned char *in, int width, int height, int radius)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    out[y * width + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

__global__ void stretch(unsigned char *out, const unsigned char *in, int n, int gain)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = min(max((in[i] - 128) * gain + 128, 0), 255);
}

static int images()
{
    int n = 2048;
    auto noise = [](size_t) { return random_word(); };
    unsigned char *a = array<unsigned char>(n * n, noise), *b = array<unsigned char>(n * n, noise);
    return run(40, a, n * n, [&](int) {
        blur<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(b, a, n, n, 2);
        stretch<<<n * n / 256, 256>>>(a, b, n * n, 2);
    });
}

__global__ void attract(float *velocity, const float *position, int n, float dt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int j = 0; j < n; j++) {
        float dx = position[2 * j] - position[2 * i], dy = position[2 * j + 1] - position[2 * i + 1];
        float r = rsqrtf(dx * dx + dy * dy + 0.01f);
        velocity[2 * i] += dt * dx * r * r * r;
        velocity[2 * i + 1] += dt * dy * r * r * r;
    }
}

__global__ void drift(float *position, const float *velocity, float dt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    position[i] += dt * velocity[i];
}

static int particles()
{
    int n = 16384;
    float *position = floats(2 * n), *velocity = floats(2 * n);
    return run(10, position, 2 * n * 4, [&](int) {
        attract<<<n / 128, 128>>>(velocity, position, n, 1e-5f);
        drift<<<2 * n / 128, 128>>>(position, velocity, 1e-3f);
    });
}

__global__ void relax(int *next, const int *distance, const int *edges, int n, int degree)
{
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n)
        return;
    next[v] = distance[v];
    for (int e = 0; e < degree; e++)
        next[v] = min(next[v], distance[edges[v * degree + e]] + 1);
}

static int paths()
{
    int n = 1 << 19, degree = 8;
    auto start = [](size_t i) { return i ? 1 << 20 : 0; };
    int *distance[] = {array<int>(n, start), array<int>(n, start)};
    int *edges = array<int>(n * degree, [=](size_t) { return random_word() % n; });
    return run(40, distance[0], n * 4,
               [&](int i) { relax<<<n / 256, 256>>>(distance[~i & 1], distance[i & 1], edges, n, degree); });
}

__global__ void assign(int *labels, const float *points, const float *centres, int n, int k, int dims)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float least = 1e30f;
    for (int c = 0; i < n && c < k; c++) {
        float sum = 0;
        for (int d = 0; d < dims; d++)
            sum += (points[i * dims + d] - centres[c * dims + d]) * (points[i * dims + d] - centres[c * dims + d]);
        if (sum < least) {
            least = sum;
            labels[i] = c;
        }
    }
}

static int clusters()
{
    int n = 1 << 18, k = 32, dims = 8;
    float *points = floats(n * dims), *centres = floats(k * dims * 40);
    int *labels = array<int>(n, [](size_t) { return 0; });
    return run(40, labels, n * 4,
               [&](int i) { assign<<<n / 256, 256>>>(labels, points, centres + i * k * dims, n, k, dims); });
}

__constant__ float payoff[16];

__global__ void walk(float *value, unsigned seed, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, visits[16] = {};
    unsigned state = seed + i * 2654435761u;
    for (int s = 0; s < steps; s++)
        visits[(state = state * 1664525 + 1013904223) >> 28]++;
    for (int b = 0; b < 16; b++)
        value[i] += visits[b] * payoff[b];
}

static int walks()
{
    int n = 1 << 19;
    float *value = floats(n);
    cudaMemcpyToSymbol(payoff, floats(16), sizeof payoff, 0, cudaMemcpyDeviceToDevice);
    return run(20, value, n * 4, [&](int i) { walk<<<n / 256, 256>>>(value, i, 100); });
}

// The image pipeline again, recorded into a graph.
static int graphs()
{
    int n = 2048;
    auto noise = [](size_t) { return random_word(); };
    unsigned char *a = array<unsigned char>(n * n, noise), *b = array<unsigned char>(n * n, noise);
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    blur<<<dim3(n / 32, n / 8), dim3(32, 8), 0, cudaStreamPerThread>>>(b, a, n, n, 2);
    cudaMemcpyAsync(a, b, n * n, cudaMemcpyDeviceToDevice, cudaStreamPerThread);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphDestroy(graph);
    return run(40, a, n * n, [&](int) { cudaGraphLaunch(instance, 0); });
}

// The host's time for a launch, in bursts that fit the driver's queue.
static int launches()
{
    unsigned char *a = array<unsigned char>(256, [](size_t i) { return i; });
    unsigned char *b = array<unsigned char>(256, [](size_t i) { return i; });
    double least = 1e9;
    for (int burst = 0; burst < 400; burst++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 250; i++)
            blur<<<1, dim3(16, 16)>>>(a, b, 16, 16, 2);
        least = fmin(least, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
        cudaDeviceSynchronize();
    }
    fprintf(stderr, "launch_ns %f\n", least / 250);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)();
    } programs[] = {{"solver", solver},     {"hashes", hashes},       {"training", training},
                    {"images", images},     {"particles", particles}, {"paths", paths},
                    {"clusters", clusters}, {"walks", walks},         {"launches", launches},
                    {"graphs", graphs}};

    for (auto &program : programs)
        if (argc == 2 && !strcmp(argv[1], program.name))
            return program.run();
    return 2;
}
