// Microbenchmarks for the time model. Each kernel keeps one part of the GPU busy, or waits on one kind of latency.
// Their buffers hold zeros, which the compiler cannot know.
#define KERNEL(name) extern "C" __global__ void name(unsigned *out, const unsigned *in, int rounds)
#define REPEAT(count) _Pragma("unroll") for (int i = 0; i < count; i++)

constexpr int CHAINS = 8, STEPS = 128; // independent values in a thread, and instructions in a round

__device__ size_t thread_index() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ size_t thread_count() { return (size_t)gridDim.x * blockDim.x; }

// Applies `step` to `Chains` values in turn: many to measure a rate, one for a latency.
template <typename T, int Chains, typename Step> __device__ void chain(unsigned *out, const unsigned *in, int rounds, Step step)
{
    T x[Chains], sum = 0;
    const T zero = in[threadIdx.x % 32];
    REPEAT(Chains) x[i] = in[32 + i];
#pragma unroll 1
    for (int r = 0; r < rounds; r++)
        REPEAT(STEPS) step(x[i % Chains], zero);
    REPEAT(Chains) sum += x[i];
    if (threadIdx.x == 0 || sum == T(12345))
        out[blockIdx.x] = sum;
}

#define INSTRUCTION(name, T, ...)                                                                                 \
    KERNEL(name##_rate) { chain<T, CHAINS>(out, in, rounds, [](T &x, T zero) { asm volatile(__VA_ARGS__); }); }   \
    KERNEL(name##_latency) { chain<T, 1>(out, in, rounds, [](T &x, T zero) { asm volatile(__VA_ARGS__); }); }

INSTRUCTION(fp32, float, "fma.rn.f32 %0, %0, %0, %1;" : "+f"(x) : "f"(zero))
INSTRUCTION(fp64, double, "fma.rn.f64 %0, %0, %0, %1;" : "+d"(x) : "d"(zero))
INSTRUCTION(logic, unsigned, "shf.l.wrap.b32 %0, %0, %1, %0;" : "+r"(x) : "r"(zero))
INSTRUCTION(multiply, unsigned, "mad.lo.u32 %0, %0, %0, %1;" : "+r"(x) : "r"(zero))
INSTRUCTION(special, float, "ex2.approx.ftz.f32 %0, %0;" : "+f"(x))
INSTRUCTION(shuffle, unsigned, "shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(zero))

// A round is 64 products of 16 x 8 x 16, which before sm_80 take two instructions each.
KERNEL(tensor_rate)
{
#if __CUDA_ARCH__ >= 750
    float c[CHAINS][4], sum = 0;
    unsigned a[6];
    REPEAT(6) a[i] = in[32 * i + threadIdx.x % 32];
    REPEAT(4 * CHAINS) c[i / 4][i % 4] = __uint_as_float(in[256 + 32 * i + threadIdx.x % 32]);
#pragma unroll 1
    for (int r = 0; r < rounds; r++) {
#if __CUDA_ARCH__ >= 800
        REPEAT(64) {
            float *d = c[i % CHAINS];
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                         : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(a[4]), "r"(a[5]));
        }
#else
        REPEAT(128) {
            float *d = c[i % CHAINS];
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[4]));
        }
#endif
    }
    REPEAT(CHAINS) sum += c[i][0] + c[i][3];
    if (threadIdx.x == 0 || sum == 12345)
        out[blockIdx.x] = sum;
#endif
}

KERNEL(empty) {}

KERNEL(count_cycles)
{
    for (const long long end = clock64() + rounds; clock64() < end;) {}
}

KERNEL(barriers)
{
    chain<unsigned, 1>(out, in, rounds, [](unsigned &, unsigned) { __syncthreads(); });
}

// The loop's own add, compare and taken branch.
KERNEL(loop_latency)
{
    unsigned x = in[threadIdx.x];
#pragma unroll 1
    for (int r = 0; r < rounds; r++)
        asm volatile("shf.l.wrap.b32 %0, %0, %0, %0;" : "+r"(x));
    out[0] = x;
}

template <int Chains, typename Step> __device__ void in_shared(unsigned *out, const unsigned *in, int rounds, Step step)
{
    __shared__ unsigned words[1024];
    words[threadIdx.x] = in[threadIdx.x % 32];
    __syncthreads();
    char *own = (char *)&words[threadIdx.x];
    chain<unsigned, Chains>(out, in, rounds, [=](unsigned &x, unsigned) { x = step((unsigned *)(own + x)); });
}

KERNEL(shared_rate) { in_shared<CHAINS>(out, in, rounds, [](unsigned *p) { return *(volatile unsigned *)p; }); }
KERNEL(shared_latency) { in_shared<1>(out, in, rounds, [](unsigned *p) { return *(volatile unsigned *)p; }); }
KERNEL(shared_atomic_rate) { in_shared<CHAINS>(out, in, rounds, [](unsigned *p) { return atomicAdd(p, 0); }); }

// Each lane in a line and a bank of its own.
KERNEL(l1_rate)
{
    const unsigned *own = in + threadIdx.x % 32 * 33;
    chain<unsigned, CHAINS>(out, in, rounds, [=](unsigned &x, unsigned) { x = __ldca(own + x); });
}

KERNEL(l1_latency)
{
    chain<unsigned, 1>(out, in, rounds, [=](unsigned &x, unsigned) { x = __ldca(in + x); });
}

// Each load waits for the one before, and is to a new line. The buffer's size decides between L2 and DRAM.
KERNEL(far_latency)
{
    const unsigned *at = in + thread_index();
    for (int r = 0; r < rounds; r++)
        at += thread_count() + __ldcg(at);
    out[thread_index()] = at - in;
}

// The rest sweep LINES lines of 128 bytes, as often as it takes. A lane takes 16 bytes, or with SCATTER a line.
#ifndef LINES
#define LINES 1
#endif
#if SCATTER
typedef unsigned Piece;
constexpr size_t SPACING = 32;
__device__ unsigned fold(Piece piece) { return piece; }
#else
typedef uint4 Piece;
constexpr size_t SPACING = 1;
__device__ unsigned fold(Piece piece) { return piece.x | piece.y | piece.z | piece.w; }
#endif

__device__ size_t piece_index(int r, int rounds)
{
    return ((blockIdx.x * (size_t)rounds + r) * blockDim.x + threadIdx.x) * SPACING % (LINES * (size_t)128 / sizeof(Piece));
}

KERNEL(read_rate)
{
    unsigned any = 0;
#pragma unroll 4
    for (int r = 0; r < rounds; r++)
        any |= fold(__ldcg((const Piece *)in + piece_index(r, rounds)));
    if (any)
        out[0] = any;
}

// Four lanes take the first half of a line, and the second only when that has come.
KERNEL(split_rate)
{
    const uint4 *at = (const uint4 *)in + thread_index() / 4 * 8 * rounds + threadIdx.x % 4;
#pragma unroll 1
    for (int r = 0; r < 2 * rounds; r++)
        at += 4 + __ldcg(at).x;
    if (at == (const uint4 *)in)
        out[0] = 1;
}

KERNEL(write_rate)
{
    for (int r = 0; r < rounds; r++)
        __stcg((Piece *)out + piece_index(r, rounds), Piece{});
}

KERNEL(copy_rate)
{
    for (int r = 0; r < rounds; r++)
        ((Piece *)out)[piece_index(r, rounds)] = __ldg((const Piece *)in + piece_index(r, rounds));
}

KERNEL(atomic_rate)
{
    for (int r = 0; r < rounds; r++)
        atomicAdd((unsigned *)((Piece *)out + piece_index(r, rounds)), threadIdx.x);
}

// Whole warps on one word would be summed first, so one lane of each does it.
KERNEL(contended_atomic_rate)
{
    for (int r = 0; threadIdx.x % 32 == 0 && r < rounds; r++)
        atomicAdd(out + in[0], r);
}

KERNEL(contended_float_rate)
{
    for (int r = 0; threadIdx.x % 32 == 0 && r < rounds; r++)
        atomicAdd((float *)out + in[0], r);
}

// Every thread adds to one float in shared memory.
KERNEL(shared_swaps)
{
    __shared__ float sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    for (int r = 0; r < rounds; r++)
        atomicAdd(&sum, 1.0f + r);
    __syncthreads();
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

KERNEL(fence_latency)
{
    for (int r = 0; r < rounds; r++)
        __threadfence();
}
