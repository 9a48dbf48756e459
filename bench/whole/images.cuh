// Finds the edges in the frames of a video: grey, equalise, blur, Sobel.
namespace images {

__constant__ float gaussian[49];

__global__ void to_grey(unsigned char *grey, const unsigned char *rgb, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        grey[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2];
}

__global__ void histogram(unsigned *counts, const unsigned char *image, int n)
{
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&own[image[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

__global__ void make_table(unsigned char *table, const unsigned *counts, int n)
{
    unsigned below = 0;
    for (int level = 0; level <= threadIdx.x; level++)
        below += counts[level];
    table[threadIdx.x] = 255.0f * below / n;
}

__global__ void equalise(unsigned char *image, const unsigned char *table, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        image[i] = table[image[i]];
}

__global__ void blur(unsigned char *out, const unsigned char *in, int width, int height, int radius)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            int row = min(max(y + dy, 0), height - 1), column = min(max(x + dx, 0), width - 1);
            sum += gaussian[(dy + radius) * (2 * radius + 1) + dx + radius] * in[row * width + column];
        }
    }
    out[y * width + x] = sum;
}

__global__ void sobel(unsigned char *out, const unsigned char *in, int width, int height, float threshold)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    const unsigned char *p = in + y * width + x;
    int gx = p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[width - 1];
    int gy = p[width - 1] + 2 * p[width] + p[width + 1] - p[-width - 1] - 2 * p[-width] - p[1 - width];
    out[y * width + x] = sqrtf(gx * gx + gy * gy) > threshold ? 255 : 0;
}

static void set_gaussian(int radius)
{
    std::vector<float> weights;
    float total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            total += weights.emplace_back(expf(-(dx * dx + dy * dy) / 4.0f));
    for (float &weight : weights)
        weight /= total;
    CHECK(cudaMemcpyToSymbol(gaussian, weights.data(), weights.size() * sizeof(float)));
}

static int main()
{
    int width = 3840, height = 2160, n = width * height, radius = 2;
    std::vector<unsigned char> pixels(3 * n);
    for (int i = 0; i < 3 * n; i++)
        pixels[i] = (i / 3 % width / 60 + i / 3 / width / 60) % 2 * 100 + random_word() % 64;
    unsigned char *rgb = upload(pixels), *table = zeros<unsigned char>(256);
    unsigned char *grey = zeros<unsigned char>(n), *smooth = zeros<unsigned char>(n), *edges = zeros<unsigned char>(n);
    unsigned *counts = zeros<unsigned>(256);
    dim3 block(16, 16), grid(cdiv(width, 16), cdiv(height, 16));
    set_gaussian(radius);

    run_steps(100, [&](int) {
        CHECK(cudaMemsetAsync(counts, 0, 256 * sizeof(unsigned)));
        to_grey<<<cdiv(n, 256), 256>>>(grey, rgb, n);
        histogram<<<1024, 256>>>(counts, grey, n);
        make_table<<<1, 256>>>(table, counts, n);
        equalise<<<cdiv(n, 256), 256>>>(grey, table, n);
        blur<<<grid, block>>>(smooth, grey, width, height, radius);
        sobel<<<grid, block>>>(edges, smooth, width, height, 120);
    });
    std::vector<unsigned char> found = download(edges, n);
    long count = std::count(found.begin(), found.end(), 255);
    printf("%ld pixels on edges, image %08x\n", count, digest(edges, n));
    return !count;
}

} // namespace images
