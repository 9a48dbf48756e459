// Local arrays whose indices come from data.

// Counts the points of an implicit tree that lie near each query, with a traversal stack.
extern "C" __global__ void tree_count(int *out, const float *queries, const float *splits, int nodes, float radius)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, stack[24], depth = 0, found = 0;
    float query = queries[i];

    stack[depth++] = 1;
    while (depth > 0) {
        int node = stack[--depth];
        float gap = query - splits[node];
        found += fabsf(gap) < radius;
        if (2 * node + 1 >= nodes)
            continue;
        if (gap < radius)
            stack[depth++] = 2 * node;
        if (gap > -radius)
            stack[depth++] = 2 * node + 1;
    }
    out[i] = found;
}

// A 2-D block; sums in doubles and counts in bytes, by class.
extern "C" __global__ void class_means(double *out, const unsigned *samples, int width, int pixels, int frames)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    double sums[12] = {};
    unsigned char counts[12] = {};

    for (int frame = 0; frame < frames; frame++) {
        unsigned sample = samples[frame * pixels + i];
        sums[sample % 12] += sample >> 8;
        counts[sample % 12]++;
    }

    double most = 0;
    for (int c = 0; c < 12; c++)
        most = fmax(most, sums[c] * counts[c]);
    out[i] = most;
}
