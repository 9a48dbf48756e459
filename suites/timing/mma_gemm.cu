// C = A * transpose(B) for n x n halves, by mma.sync. WM x WN warps share a tile of BM x BN, which cp.async brings in STAGES steps ahead.
#include <cuda_fp16.h>

constexpr int BK = 32, PITCH = BK + PAD, THREADS = 32 * WM * WN, TM = BM / WM / 16, TN = BN / WN / 8;

__device__ unsigned shared_address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

template <int Rows> __device__ void fetch(__half *tile, const __half *from, int n)
{
#pragma unroll
    for (int i = 0; i < Rows * 4; i += THREADS) {
        const int row = (i + threadIdx.x) / 4, column = threadIdx.x % 4 * 8;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(tile + row * PITCH + column)),
                     "l"(from + (size_t)row * n + column));
    }
}

__device__ void load_fragments(unsigned (&to)[4], const __half *from)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(from)));
}

extern "C" __global__ void __launch_bounds__(THREADS) mma_gemm(float *c, const __half *a, const __half *b, int n)
{
    extern __shared__ __half ring[];
    const int lane = threadIdx.x % 32, row = threadIdx.x / 32 / WN * TM * 16, column = threadIdx.x / 32 % WN * TN * 8;
    float d[TM][TN][4] = {};

    for (int k = 1 - STAGES; k < n / BK; k++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2));
        __syncthreads();
        if (const int next = k + STAGES - 1; next < n / BK) {
            __half *tile = ring + next % STAGES * (BM + BN) * PITCH;
            fetch<BM>(tile, a + (size_t)blockIdx.y * BM * n + next * BK, n);
            fetch<BN>(tile + BM * PITCH, b + (size_t)blockIdx.x * BN * n + next * BK, n);
        }
        asm volatile("cp.async.commit_group;");
        if (k < 0)
            continue;
        const __half *tile = ring + k % STAGES * (BM + BN) * PITCH;
#pragma unroll
        for (int step = 0; step < BK; step += 16) {
            unsigned x[TM][4], y[TN / 2][4];
            for (int i = 0; i < TM; i++)
                load_fragments(x[i], tile + (row + i * 16 + lane % 16) * PITCH + step + lane / 16 * 8);
            for (int j = 0; j < TN / 2; j++)
                load_fragments(y[j], tile + (BM + column + j * 16 + lane / 16 * 8 + lane % 8) * PITCH + step + lane / 8 % 2 * 8);
#pragma unroll
            for (int i = 0; i < TM * TN; i++) {
                const unsigned *p = x[i / TN], *q = y[i % TN / 2] + i % 2 * 2;
                float *s = d[i / TN][i % TN];
                asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3]) : "r"(p[0]), "r"(p[1]), "r"(p[2]), "r"(p[3]), "r"(q[0]), "r"(q[1]));
            }
        }
    }
    c += (size_t)(blockIdx.y * BM + row + lane / 4) * n + blockIdx.x * BN + column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < TM * TN * 2; i++) {
        const float *s = d[i / 2 / TN][i / 2 % TN] + i % 2 * 2;
        *(float2 *)&c[(size_t)(i / 2 / TN * 16 + i % 2 * 8) * n + i / 2 % TN * 8] = make_float2(s[0], s[1]);
    }
}
