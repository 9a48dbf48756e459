// The price of a call option, in a grid-stride loop.
extern "C" __global__ void black_scholes(float *call, const float *spot, const float *strike, const float *years,
                                         float rate, float volatility, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float spread = volatility * sqrtf(years[i]);
        float d = (logf(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
        call[i] = spot[i] * normcdff(d) - strike[i] * expf(-rate * years[i]) * normcdff(d - spread);
    }
}
