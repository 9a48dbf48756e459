// Simulation and data analysis, written for any size.

// Lennard-Jones forces over a neighbour list, in doubles. A list holds distances in the order of the atoms.
extern "C" __global__ void molecular_force(double *force, const double *position, const int *neighbours, int atoms,
                                           int per_atom, double cutoff2)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= atoms)
        return;

    double f[3] = {0, 0, 0};
    for (int n = 0; n < per_atom; n++) {
        int j = (i + neighbours[n * atoms + i]) % atoms;
        double d[3], r2 = 0;
        for (int k = 0; k < 3; k++) {
            d[k] = position[3 * i + k] - position[3 * j + k];
            r2 += d[k] * d[k];
        }
        if (r2 < cutoff2) {
            double inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
            for (int k = 0; k < 3; k++)
                f[k] += d[k] * inverse2 * inverse6 * (48 * inverse6 - 24);
        }
    }
    for (int k = 0; k < 3; k++)
        force[3 * i + k] = f[k];
}

extern "C" __global__ void kmeans_assign(int *cluster, const float *points, const float *centres, int n, int k, int dims)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;

    float best = 3e38f;
    for (int c = 0; c < k; c++) {
        float distance = 0;
        for (int d = 0; d < dims; d++) {
            float step = points[i * dims + d] - centres[c * dims + d];
            distance += step * step;
        }
        if (distance < best) {
            best = distance;
            cluster[i] = c;
        }
    }
}

extern "C" __global__ void matmul(float *c, const float *a, const float *b, int m, int n, int k)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || column >= n)
        return;

    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}

extern "C" __global__ void heat_step(float *next, const float *now, int width, int height, float rate)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    float around = now[y * width + (x + 1) % width] + now[y * width + (x + width - 1) % width] +
                   now[(y + 1) % height * width + x] + now[(y + height - 1) % height * width + x];
    next[y * width + x] = now[y * width + x] + rate * (around - 4 * now[y * width + x]);
}

// A sparse matrix in ELLPACK form, times a vector.
extern "C" __global__ void sparse_product(float *y, const float *values, const int *columns, const float *x, int rows,
                                          int per_row)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;

    float sum = 0;
    for (int i = 0; i < per_row; i++)
        sum += values[i * rows + row] * x[columns[i * rows + row]];
    y[row] = sum;
}
