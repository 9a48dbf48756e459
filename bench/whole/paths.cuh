// Breadth-first searches of a sparse graph, from several sources, with a queue for each level.
namespace paths {

__global__ void reset(int *level, int *queue, int n, int source)
{
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < n)
        level[v] = v == source ? 0 : -1;
    if (v == 0)
        queue[0] = source;
}

__global__ void expand(const int *starts, const int *neighbours, int *level, const int *queue, int queued, int *next,
                       int *next_count, int depth)
{
    for (int q = blockIdx.x * blockDim.x + threadIdx.x; q < queued; q += blockDim.x * gridDim.x) {
        int v = queue[q];
        for (int e = starts[v]; e < starts[v + 1]; e++) {
            int w = neighbours[e];
            if (atomicCAS(&level[w], -1, depth + 1) == -1)
                next[atomicAdd(next_count, 1)] = w;
        }
    }
}

__global__ void add_closeness(float *closeness, const int *level, int n)
{
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < n && level[v] > 0)
        closeness[v] += 1.0f / level[v];
}

static int main()
{
    int n = 2000000, deepest = 0;
    std::vector<int> first_edges = {0}, ends;
    for (int v = 0; v < n; v++) {
        for (int degree = 2 + random_word() % 4 * (random_word() % 8); degree > 0; degree--)
            ends.push_back(random_word() % 4 ? (v + random_word() % 2000) % n : random_word() % n);
        first_edges.push_back(ends.size());
    }
    int *starts = upload(first_edges), *neighbours = upload(ends), *level = zeros<int>(n);
    int *queue = zeros<int>(n), *next = zeros<int>(n), *count = zeros<int>(1);
    float *closeness = zeros<float>(n);

    run_steps(16, [&](int source) {
        reset<<<cdiv(n, 256), 256>>>(level, queue, n, source * 1000);
        for (int depth = 0, queued = 1; queued; depth++) {
            CHECK(cudaMemset(count, 0, sizeof(int)));
            expand<<<1024, 256>>>(starts, neighbours, level, queue, queued, next, count, depth);
            queued = download(count, 1)[0];
            std::swap(queue, next);
            deepest = std::max(deepest, depth);
        }
        add_closeness<<<cdiv(n, 256), 256>>>(closeness, level, n);
    });
    printf("%d levels, closeness %08x\n", deepest, digest(closeness, n));
    return deepest < 2;
}

} // namespace paths
