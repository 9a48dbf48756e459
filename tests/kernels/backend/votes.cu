// Lanes vote in each trip of a long loop, so they must take the same copy of it.
__device__ unsigned tally(const unsigned *in, int last)
{
    unsigned sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i <= last; i += 64)
        sum = 3 * sum + __ballot_sync(__activemask(), in[i] & 1);
    return sum;
}

// All make equally many trips, and the last lane's last trip is at the bound.
extern "C" __global__ void votes(unsigned *out, const unsigned *in, int last)
{
    out[threadIdx.x] = tally(in, last | 31);
}

// Some lanes of the last warp make a trip less.
extern "C" __global__ void uneven_votes(unsigned *out, const unsigned *in, int last)
{
    out[threadIdx.x] = tally(in, last - 13);
}
