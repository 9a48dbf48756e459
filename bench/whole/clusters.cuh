// k-means. The sums are in fixed point, so that each run gives the same clusters.
namespace clusters {

constexpr float SCALE = 1 << 20;

__global__ void assign(int *labels, const float *points, const float *centres, int n, int k, int dims)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float least = INFINITY;
    int best = 0;
    for (int c = 0; c < k; c++) {
        float distance = 0;
        for (int d = 0; d < dims; d++) {
            float difference = points[i * dims + d] - centres[c * dims + d];
            distance += difference * difference;
        }
        if (distance < least)
            least = distance, best = c;
    }
    labels[i] = best;
}

__global__ void accumulate(long long *sums, int *sizes, const int *labels, const float *points, int n, int dims)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    for (int d = 0; d < dims; d++)
        atomicAdd((unsigned long long *)&sums[labels[i] * dims + d], (long long)(points[i * dims + d] * SCALE));
    atomicAdd(&sizes[labels[i]], 1);
}

__global__ void move_centres(float *centres, const long long *sums, const int *sizes, int dims)
{
    int c = blockIdx.x, d = threadIdx.x;
    if (sizes[c])
        centres[c * dims + d] = sums[c * dims + d] / SCALE / sizes[c];
}

static int main()
{
    int n = 500000, k = 100, dims = 16;
    std::vector<float> coordinates(n * dims);
    std::generate(coordinates.begin(), coordinates.end(), random_float);
    float *points = upload(coordinates);
    coordinates.resize(k * dims);
    float *centres = upload(coordinates);
    int *labels = zeros<int>(n), *sizes = zeros<int>(k);
    long long *sums = zeros<long long>(k * dims);

    run_steps(30, [&](int) {
        CHECK(cudaMemsetAsync(sums, 0, k * dims * sizeof *sums));
        CHECK(cudaMemsetAsync(sizes, 0, k * sizeof *sizes));
        assign<<<cdiv(n, 256), 256>>>(labels, points, centres, n, k, dims);
        accumulate<<<cdiv(n, 256), 256>>>(sums, sizes, labels, points, n, dims);
        move_centres<<<k, dims>>>(centres, sums, sizes, dims);
    });
    std::vector<int> found = download(sizes, k);
    int smallest = *std::min_element(found.begin(), found.end());
    printf("the smallest cluster has %d points, labels %08x\n", smallest, digest(labels, n));
    return !smallest;
}

} // namespace clusters
