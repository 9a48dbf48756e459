// kfarm's stand-in for CUDA's built-in declarations, for clang with no toolkit: keywords, types and bit operations.
#pragma clang system_header
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(n) __attribute__((aligned(n)))
#if __clang_major__ < 15
#define __noinline__ __attribute__((noinline))
#endif
#define KFARM_INLINE static __device__ __forceinline__ __attribute__((nodebug))

#include <__clang_cuda_builtin_vars.h>
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;
}

#define KFARM_VECTORS(name, T)                                                                \
    struct name##1 { T x; };                                                                  \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                      \
    struct name##3 { T x, y, z; };                                                            \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };           \
    KFARM_INLINE name##1 make_##name##1(T x) { return {x}; }                                  \
    KFARM_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }                          \
    KFARM_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                  \
    KFARM_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
KFARM_VECTORS(char, signed char)
KFARM_VECTORS(uchar, unsigned char)
KFARM_VECTORS(short, short)
KFARM_VECTORS(ushort, unsigned short)
KFARM_VECTORS(int, int)
KFARM_VECTORS(uint, unsigned)
KFARM_VECTORS(long, long)
KFARM_VECTORS(ulong, unsigned long)
KFARM_VECTORS(longlong, long long)
KFARM_VECTORS(ulonglong, unsigned long long)
KFARM_VECTORS(float, float)
KFARM_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" __device__ int vprintf(const char *, const char *);
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assertfail(#condition, __FILE__, __LINE__, __func__, 1))
#endif

KFARM_INLINE void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
KFARM_INLINE void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
template <class T> KFARM_INLINE T __ldg(const T *from) { return *from; }
KFARM_INLINE void __trap() { __builtin_trap(); }
KFARM_INLINE size_t __cvta_generic_to_shared(const void *p) { return (size_t)(const __attribute__((address_space(3))) void *)p; }

// One PTX instruction as a function. The letters are the operands' register classes.
#define KFARM_OP1(R, name, A, op, r, a) \
    KFARM_INLINE R name(A x) { R d; asm(op " %0, %1;" : "=" r(d) : a(x)); return d; }
#define KFARM_OP2(T, name, op, r) \
    KFARM_INLINE T name(T x, T y) { T d; asm(op " %0, %1, %2;" : "=" r(d) : r(x), r(y)); return d; }
#define KFARM_OP3(T, name, op, r) \
    KFARM_INLINE T name(T x, T y, T z) { T d; asm(op " %0, %1, %2, %3;" : "=" r(d) : r(x), r(y), r(z)); return d; }

#define KFARM_MIN_MAX(R, A, B)                                            \
    KFARM_INLINE R min(A x, B y) { return (R)x < (R)y ? (R)x : (R)y; }    \
    KFARM_INLINE R max(A x, B y) { return (R)x > (R)y ? (R)x : (R)y; }
#define KFARM_INTEGERS(S)                              \
    KFARM_MIN_MAX(S, S, S)                             \
    KFARM_MIN_MAX(unsigned S, unsigned S, unsigned S)  \
    KFARM_MIN_MAX(unsigned S, S, unsigned S)           \
    KFARM_MIN_MAX(unsigned S, unsigned S, S)           \
    KFARM_INLINE S abs(S x) { return x < 0 ? -x : x; }
KFARM_INTEGERS(int)
KFARM_INTEGERS(long)
KFARM_INTEGERS(long long)

KFARM_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
KFARM_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
KFARM_INLINE int __ffs(int x) { return __builtin_ffs(x); }
KFARM_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
KFARM_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
KFARM_INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
KFARM_OP1(int, __clz, int, "clz.b32", "r", "r")
KFARM_OP1(int, __clzll, long long, "clz.b64", "r", "l")
KFARM_OP2(int, __mulhi, "mul.hi.s32", "r")
KFARM_OP2(unsigned, __umulhi, "mul.hi.u32", "r")
KFARM_OP2(long long, __mul64hi, "mul.hi.s64", "l")
KFARM_OP2(unsigned long long, __umul64hi, "mul.hi.u64", "l")
KFARM_OP2(int, __mul24, "mul24.lo.s32", "r")
KFARM_OP2(unsigned, __umul24, "mul24.lo.u32", "r")
KFARM_OP3(int, __sad, "sad.s32", "r")
KFARM_OP3(unsigned, __usad, "sad.u32", "r")
KFARM_OP3(int, __dp4a, "dp4a.s32.s32", "r")
KFARM_OP3(unsigned, __dp4a, "dp4a.u32.u32", "r")
KFARM_OP3(unsigned, __funnelshift_l, "shf.l.wrap.b32", "r")
KFARM_OP3(unsigned, __funnelshift_r, "shf.r.wrap.b32", "r")
KFARM_OP3(unsigned, kfarm_permute, "prmt.b32", "r")
KFARM_INLINE unsigned __byte_perm(unsigned x, unsigned y, unsigned s) { return kfarm_permute(x, y, s & 0x7777); }

KFARM_INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
KFARM_INLINE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
KFARM_INLINE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
KFARM_INLINE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
KFARM_INLINE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
KFARM_INLINE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
