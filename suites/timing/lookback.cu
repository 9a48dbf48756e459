// The running sums of an array in one pass. A block publishes its tile's sum, and looks back at those before it.
// With TICKET it takes its tile from a counter. A state has its kind above 32 bits: 1 for a tile's own sum, 2 for all up to it.
extern "C" __global__ void __launch_bounds__(BLOCK)
    lookback(int4 *out, const int4 *in, volatile unsigned long long *states, unsigned *ticket)
{
    __shared__ int sums[32], base, number;
    const int t = threadIdx.x, lane = t % 32;
    if (TICKET) {
        if (t == 0)
            number = atomicAdd(ticket, 1);
        __syncthreads();
    }
    const int tile = TICKET ? number : blockIdx.x;
    int4 v[ITEMS];
    int sum = 0;
    for (int i = 0; i < ITEMS; i++) {
        v[i] = in[((size_t)tile * BLOCK + t) * ITEMS + i];
        v[i].x += sum;
        v[i].y += v[i].x;
        v[i].z += v[i].y;
        sum = v[i].w += v[i].z;
    }
    int run = sum;
    for (int s = 1; s < 32; s *= 2) {
        int x = __shfl_up_sync(~0u, run, s);
        if (lane >= s)
            run += x;
    }
    if (lane == 31)
        sums[t / 32] = run;
    __syncthreads();
    if (t < 32) {
        int own = t < BLOCK / 32 ? sums[t] : 0, w = own, before = 0;
        for (int s = 1; s < 32; s *= 2) {
            int x = __shfl_up_sync(~0u, w, s);
            if (lane >= s)
                w += x;
        }
        sums[t] = w - own;
        if (t == 31)
            states[tile] = 1ull << 32 | (unsigned)w;
        for (int at = tile - 1 - lane;; at -= 32) {
            unsigned long long s;
            do
                s = at < 0 ? 2ull << 32 : states[at];
            while (__any_sync(~0u, s >> 32 == 0));
            unsigned done = __ballot_sync(~0u, s >> 32 == 2);
            before += __reduce_add_sync(~0u, !done || lane < __ffs(done) ? (int)s : 0);
            if (done)
                break;
        }
        if (t == 31) {
            states[tile] = 2ull << 32 | (unsigned)(before + w);
            base = before;
        }
    }
    __syncthreads();
    int add = base + sums[t / 32] + run - sum;
    for (int i = 0; i < ITEMS; i++)
        out[((size_t)tile * BLOCK + t) * ITEMS + i] = make_int4(v[i].x + add, v[i].y + add, v[i].z + add, v[i].w + add);
}
