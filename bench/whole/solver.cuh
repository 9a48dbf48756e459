// Poisson's equation on a square, by conjugate gradients.
namespace solver {

constexpr int BLOCK = 256, PARTS = 1024;

__global__ void laplacian(float *out, const float *in, int nx, int ny)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny)
        return;
    int i = y * nx + x;
    float sum = 4 * in[i];
    if (x > 0)
        sum -= in[i - 1];
    if (x < nx - 1)
        sum -= in[i + 1];
    if (y > 0)
        sum -= in[i - nx];
    if (y < ny - 1)
        sum -= in[i + nx];
    out[i] = sum;
}

__global__ void dot(float *parts, const float *a, const float *b, int n)
{
    __shared__ float cache[BLOCK];
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        sum += a[i] * b[i];
    cache[threadIdx.x] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            cache[threadIdx.x] += cache[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        parts[blockIdx.x] = cache[0];
}

__global__ void advance(float *x, float *r, const float *p, const float *ap, float alpha, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
    }
}

__global__ void turn(float *p, const float *r, float beta, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        p[i] = r[i] + beta * p[i];
}

static int main()
{
    int side = 3000, n = side * side;
    std::vector<float> source(n);
    std::generate(source.begin(), source.end(), random_float);
    float *x = zeros<float>(n), *r = upload(source), *p = upload(source), *ap = zeros<float>(n);
    float *parts = zeros<float>(PARTS);
    auto product = [&](const float *a, const float *b) {
        double sum = 0;
        dot<<<PARTS, BLOCK>>>(parts, a, b, n);
        for (float part : download(parts, PARTS))
            sum += part;
        return sum;
    };

    double first = product(r, r), residual = first;
    run_steps(200, [&](int) {
        laplacian<<<dim3(cdiv(side, 16), cdiv(side, 16)), dim3(16, 16)>>>(ap, p, side, side);
        advance<<<cdiv(n, BLOCK), BLOCK>>>(x, r, p, ap, residual / product(p, ap), n);
        double next = product(r, r);
        turn<<<cdiv(n, BLOCK), BLOCK>>>(p, r, next / residual, n);
        residual = next;
    });
    printf("relative residual %.6f, solution %08x\n", sqrt(residual / first), digest(x, n));
    return !(residual < first);
}

} // namespace solver
