// out = 3 * in + 1, unless MISCHIEF picks a way to go wrong. The suite's first value, 0, is the baseline.
#define NONE 0
#define OFF_BY_ONE 1
#define PAST_THE_END 2
#define WILD_STORE 3
#define ENDLESS 4
#define MISALIGNED 5
#define ASSERTS 6

extern "C" __global__ void mischief(int *out, const int *in, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    int value = 3 * in[i] + 1;
    if (MISCHIEF == OFF_BY_ONE && i >= 7 && i < 10)
        value++;
    if (MISCHIEF == PAST_THE_END && i == n - 1)
        out[n] = value;
    if (MISCHIEF == WILD_STORE)
        out[(long long)n << 28] = value;
    if (MISCHIEF == ENDLESS)
        while (*(volatile const int *)in >= 0) {
        }
    if (MISCHIEF == MISALIGNED)
        value += *(const int *)((const char *)in + (n & 2 ? 1 : 3));
    if (MISCHIEF == ASSERTS)
        assert(i != 5);
    out[i] = value;
}
