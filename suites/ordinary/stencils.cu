// Stencils in two and three dimensions.
extern "C" __global__ void jacobi(float *next, const float *now, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int i = y * width + x;
        next[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]);
    }
}

extern "C" __global__ void heat(float *next, const float *now, float alpha, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;
    int i = (z * ny + y) * nx + x;
    float here = now[i];
    float west = x > 0 ? now[i - 1] : here, east = x < nx - 1 ? now[i + 1] : here;
    float south = y > 0 ? now[i - nx] : here, north = y < ny - 1 ? now[i + nx] : here;
    float below = z > 0 ? now[i - nx * ny] : here, above = z < nz - 1 ? now[i + nx * ny] : here;
    next[i] = here + alpha * (west + east + south + north + below + above - 6 * here);
}

extern "C" __global__ void sobel(unsigned char *out, const unsigned char *in, int width, int height) {
    __shared__ int tile[18][18];
    int left = blockIdx.x * 16, top = blockIdx.y * 16;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 18 * 18; i += 256) {
        int x = min(max(left + i % 18 - 1, 0), width - 1), y = min(max(top + i / 18 - 1, 0), height - 1);
        tile[i / 18][i % 18] = in[y * width + x];
    }
    __syncthreads();
    int u = threadIdx.x, v = threadIdx.y;
    if (left + u >= width || top + v >= height) return;
    int gx = tile[v][u + 2] + 2 * tile[v + 1][u + 2] + tile[v + 2][u + 2] - tile[v][u] - 2 * tile[v + 1][u] - tile[v + 2][u];
    int gy = tile[v + 2][u] + 2 * tile[v + 2][u + 1] + tile[v + 2][u + 2] - tile[v][u] - 2 * tile[v][u + 1] - tile[v][u + 2];
    out[(top + v) * width + left + u] = min(abs(gx) + abs(gy), 255);
}

// Tuned: a thread marches through 16 planes, and keeps its column in registers. The volume has a border of one cell.
extern "C" __global__ void laplace_march(float *__restrict__ out, const float *__restrict__ in, int n) {
    int pitch = n + 2, plane = pitch * pitch;
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * 16;
    int i = (z + 1) * plane + (y + 1) * pitch + x + 1;
    float below = in[i - plane], here = in[i];
#pragma unroll
    for (int k = 0; k < 16; k++, i += plane) {
        float above = in[i + plane];
        out[((z + k) * n + y) * n + x] = in[i - 1] + in[i + 1] + in[i - pitch] + in[i + pitch] + below + above - 6 * here;
        below = here;
        here = above;
    }
}
