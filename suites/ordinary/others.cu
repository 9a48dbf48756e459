// A scan, a hash, two samplers and a step on a graph.
extern "C" __global__ void block_scan(int *out, int *totals, const int *in, int n) {
    __shared__ int sums[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int distance = 1; distance < blockDim.x; distance *= 2) {
        int before = t >= distance ? sums[t - distance] : 0;
        __syncthreads();
        sums[t] += before;
        __syncthreads();
    }
    if (i < n) out[i] = sums[t];
    if (t == blockDim.x - 1) totals[blockIdx.x] = sums[t];
}

extern "C" __global__ void fnv_hash(unsigned *hashes, const unsigned char *keys, int key_bytes, unsigned buckets, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned hash = 2166136261u;
    for (int j = 0; j < key_bytes; j++) hash = (hash ^ keys[(size_t)i * key_bytes + j]) * 16777619u;
    hashes[i] = hash % buckets;
}

// Tuned: one draw of Philox serves four elements.
extern "C" __global__ void dropout4(float4 *__restrict__ out, const float4 *__restrict__ in, unsigned seed, float keep, int n4) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n4) return;
    uint4 c = make_uint4(i, 0, 0, 0);
#pragma unroll
    for (unsigned round = 0; round < 10; round++)
        c = make_uint4(__umulhi(0xCD9E8D57, c.z) ^ c.y ^ (seed + round * 0x9E3779B9), 0xCD9E8D57 * c.z,
                       __umulhi(0xD2511F53, c.x) ^ c.w ^ (round * 0xBB67AE85), 0xD2511F53 * c.x);
    unsigned limit = (unsigned)(keep * 4294967040.f);
    float4 v = in[i];
    float scale = 1.f / keep;
    out[i] = make_float4(c.x < limit ? v.x * scale : 0, c.y < limit ? v.y * scale : 0, c.z < limit ? v.z * scale : 0, c.w < limit ? v.w * scale : 0);
}

extern "C" __global__ void resize_bilinear(float *out, const float *in, int in_width, int in_height, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float u = fmaxf((x + 0.5f) * in_width / width - 0.5f, 0.f), v = fmaxf((y + 0.5f) * in_height / height - 0.5f, 0.f);
    int x0 = (int)u, y0 = (int)v, x1 = min(x0 + 1, in_width - 1), y1 = min(y0 + 1, in_height - 1);
    float top = in[y0 * in_width + x0] + (u - x0) * (in[y0 * in_width + x1] - in[y0 * in_width + x0]);
    float bottom = in[y1 * in_width + x0] + (u - x0) * (in[y1 * in_width + x1] - in[y1 * in_width + x0]);
    out[y * width + x] = top + (v - y0) * (bottom - top);
}

extern "C" __global__ void page_rank(float *next, const float *shares, const int *starts, const int *sources, float damping, int nodes) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= nodes) return;
    float sum = 0;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++) sum += shares[sources[edge]];
    next[node] = (1 - damping) / nodes + damping * sum;
}
