// Local arrays whose indices are constant once their loops are unrolled.

// Keeps the nearest few in order; the insertion returns from within its loop.
struct Nearest {
    double distance[8];
    short index[8];
};

__device__ void insert(Nearest &best, double distance, short index)
{
    for (int slot = 7;; slot--) {
        if (slot == 0 || best.distance[slot - 1] <= distance) {
            best.distance[slot] = distance;
            best.index[slot] = index;
            return;
        }
        best.distance[slot] = best.distance[slot - 1];
        best.index[slot] = best.index[slot - 1];
    }
}

extern "C" __global__ void nearest_eight(int *out, const double *queries, const double *sites, int n, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Nearest best;

    for (int slot = 0; slot < 8; slot++)
        best.distance[slot] = 1e30, best.index[slot] = -1;
    for (int s = 0; s < count; s++) {
        double distance = fabs(queries[i] - sites[s]);
        if (distance < best.distance[7])
            insert(best, distance, s);
    }
    for (int slot = 0; slot < 8; slot++)
        out[slot * n + i] = best.index[slot];
}

// A byte cipher's state is shuffled through a table that is not const; the suite marks it frozen.
__constant__ unsigned char shuffle[16] = {0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11};

extern "C" __global__ void byte_rounds(uint4 *out, const uint4 *in, int width, int rounds)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    union {
        uint4 whole;
        unsigned words[4];
        unsigned char bytes[16];
    } state = {in[i]}, moved;

    for (int round = 0; round < rounds; round++) {
        for (int b = 0; b < 16; b++)
            moved.bytes[b] = state.bytes[shuffle[b]];
        for (int w = 0; w < 4; w++)
            state.words[w] = moved.words[w] * 0x01010103u + round;
    }
    out[i] = state.whole;
}
