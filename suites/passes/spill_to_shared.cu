// More live values than the launch bounds leave registers for.

// A 2-D block; a bank of filters in doubles, with totals that only the outer loop touches.
extern "C" __global__ void __launch_bounds__(128, 10)
filter_bank(double *out, const float *signal, int width, int pixels, int frames, int samples)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    double state[12] = {}, total[12] = {};

    for (int frame = 0; frame < frames; frame++) {
        for (int s = 0; s < samples; s++) {
            double x = signal[(frame * samples + s) * pixels + i];
            for (int k = 0; k < 12; k++)
                x = state[k] = fma(state[k], k % 2 ? -0.5 : 0.25, x);
        }
        for (int k = 0; k < 12; k++)
            total[k] = fma(state[k], state[k], total[k]);
    }
    for (int k = 0; k < 12; k++)
        out[k * pixels + i] = total[k];
}

// A search that returns from within its loop. It keeps the best state so far, which is written under a condition.
extern "C" __global__ void __launch_bounds__(256, 6)
best_state(unsigned *out, const unsigned *seeds, int n, int trials, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state[20], best[20], record = 0;

    for (int k = 0; k < 20; k++)
        best[k] = state[k] = seeds[i] * (2 * k + 1);
    for (int trial = 0; trial < trials; trial++) {
        for (int round = 0; round < rounds; round++)
            for (int k = 0; k < 20; k++)
                state[k] += state[(k + 7) % 20] ^ state[(k + 1) % 20] >> 3;
        if (state[0] == 12345)
            return;
        if (state[0] > record) {
            record = state[0];
            for (int k = 0; k < 20; k++)
                best[k] ^= state[k];
        }
    }
    for (int k = 0; k < 20; k++)
        out[k * n + i] = best[k];
}
