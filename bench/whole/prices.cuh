// Prices Asian options for a range of strikes, by Monte Carlo.
namespace prices {

constexpr int BLOCK = 256;

struct Option {
    float spot, strike, rate, volatility, years;
    int dates;
};

__global__ void seed(uint64_t *states, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    uint64_t z = (i + 1) * 0x9e3779b97f4a7c15ull;
    if (i < n)
        states[i] = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
}

__device__ float uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005ull + 1442695040888963407ull;
    return ((*state >> 40) + 1) / 16777216.0f;
}

__global__ void simulate(float *payoffs, uint64_t *states, Option option, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float dt = option.years / option.dates, price = option.spot, total = 0;
    for (int date = 0; date < option.dates; date++) {
        float normal = sqrtf(-2 * logf(uniform(&states[i]))) * cospif(2 * uniform(&states[i]));
        price *= expf((option.rate - option.volatility * option.volatility / 2) * dt +
                      option.volatility * sqrtf(dt) * normal);
        total += price;
    }
    payoffs[i] = expf(-option.rate * option.years) * fmaxf(total / option.dates - option.strike, 0);
}

__global__ void add_up(float *sums, const float *values, int n)
{
    __shared__ float cache[BLOCK];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cache[threadIdx.x] = i < n ? values[i] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            cache[threadIdx.x] += cache[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = cache[0];
}

static int main()
{
    int n = 2000000, blocks = cdiv(n, BLOCK);
    uint64_t *states = zeros<uint64_t>(n);
    float *payoffs = zeros<float>(n), *sums = zeros<float>(blocks);
    std::vector<double> values;

    seed<<<blocks, BLOCK>>>(states, n);
    run_steps(41, [&](int i) {
        double total = 0;
        simulate<<<blocks, BLOCK>>>(payoffs, states, {100, 80.0f + i, 0.03f, 0.2f, 1, 52}, n);
        add_up<<<blocks, BLOCK>>>(sums, payoffs, n);
        for (float sum : download(sums, blocks))
            total += sum;
        values.push_back(total / n);
    });
    printf("at 80: %.7f, at 100: %.7f, at 120: %.7f\n", values[0], values[20], values[40]);
    return !std::is_sorted(values.rbegin(), values.rend());
}

} // namespace prices
