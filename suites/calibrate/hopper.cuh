// Thin wrappers of Hopper's asynchronous instructions. Tiles have rows of 128 swizzled bytes.
#pragma once

struct alignas(64) TensorMap {
    unsigned long long opaque[16];
};

__device__ inline unsigned shared_address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__device__ inline void barrier_init(unsigned barrier, unsigned count)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(count));
}

__device__ inline void barrier_expect(unsigned barrier, unsigned bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

__device__ inline void barrier_arrive(unsigned barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_arrive_in(unsigned barrier, unsigned rank)
{
    asm volatile("{.reg .b32 far; mapa.shared::cluster.u32 far, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [far];}"
                 ::"r"(barrier), "r"(rank) : "memory");
}

__device__ inline void barrier_wait(unsigned barrier, unsigned parity)
{
    unsigned done;
    do
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(done) : "r"(barrier), "r"(parity) : "memory");
    while (!done);
}

__device__ inline void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ inline void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

__device__ inline void load_box(unsigned tile, const TensorMap *map, int x, int y, unsigned barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(tile), "l"(map), "r"(x), "r"(y), "r"(barrier) : "memory");
}

__device__ inline void multicast_box(unsigned tile, const TensorMap *map, int x, int y, unsigned barrier, unsigned short ranks)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;"
                 ::"r"(tile), "l"(map), "r"(x), "r"(y), "r"(barrier), "h"(ranks) : "memory");
}

__device__ inline unsigned long long tile_descriptor(unsigned address)
{
    return (address & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

__device__ inline void products_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void products_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Left> __device__ void products_wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Left) : "memory"); }

#define SUMS4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS16(i) SUMS4(i), SUMS4(i + 4), SUMS4(i + 8), SUMS4(i + 12)
#define SUMS32(i) SUMS16(i), SUMS16(i + 16)
#define SUMS64(i) SUMS32(i), SUMS32(i + 32)
#define TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define FIRST10 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9"
#define FIRST30 FIRST10 TEN(1) TEN(2)
#define FIRST60 FIRST30 TEN(3) TEN(4) TEN(5)
#define FIRST120 FIRST60 TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)

// d += A * transpose(B), for 64 x 16 halves of A and `columns` x 16 of B.
#define PRODUCT(columns, operands, ...)                                                                     \
    __device__ inline void multiply(float (&d)[columns / 2], unsigned a, unsigned b)                        \
    {                                                                                                       \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 " operands ", 1, 1, 1, 0, 0;" \
                     : __VA_ARGS__ : "l"(tile_descriptor(a)), "l"(tile_descriptor(b)) : "memory");          \
    }

PRODUCT(32, "{" FIRST10 ",%10,%11,%12,%13,%14,%15}, %16, %17", SUMS16(0))
PRODUCT(64, "{" FIRST30 ",%30,%31}, %32, %33", SUMS32(0))
PRODUCT(128, "{" FIRST60 ",%60,%61,%62,%63}, %64, %65", SUMS64(0))
PRODUCT(256, "{" FIRST120 ",%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129", SUMS64(0), SUMS64(64))
