// Barriers, fences, warp-wide operations and atomics.
KFARM_INLINE int __syncthreads_count(int p) { return __nvvm_bar0_popc(p); }
KFARM_INLINE int __syncthreads_and(int p) { return __nvvm_bar0_and(p); }
KFARM_INLINE int __syncthreads_or(int p) { return __nvvm_bar0_or(p); }
KFARM_INLINE void __syncwarp(unsigned mask = 0xffffffff) { __nvvm_bar_warp_sync(mask); }
KFARM_INLINE void __threadfence_block() { asm volatile("membar.cta;" ::: "memory"); }
KFARM_INLINE void __threadfence() { asm volatile("membar.gl;" ::: "memory"); }
KFARM_INLINE void __threadfence_system() { asm volatile("membar.sys;" ::: "memory"); }
KFARM_INLINE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }

KFARM_INLINE unsigned __activemask() { unsigned d; asm volatile("activemask.b32 %0;" : "=r"(d)); return d; }
KFARM_INLINE unsigned __ballot_sync(unsigned mask, int p) { return __nvvm_vote_ballot_sync(mask, p); }
KFARM_INLINE int __any_sync(unsigned mask, int p) { return __nvvm_vote_any_sync(mask, p); }
KFARM_INLINE int __all_sync(unsigned mask, int p) { return __nvvm_vote_all_sync(mask, p); }
KFARM_INLINE unsigned __match_any_sync(unsigned mask, unsigned x) { return __nvvm_match_any_sync_i32(mask, x); }

// The last operand packs the segment's width with the lane at which a shuffle stops.
#define KFARM_SHUFFLE(name, builtin, last_lane)                                             \
    template <class T> KFARM_INLINE T name(unsigned mask, T x, int lane, int width = 32)    \
    {                                                                                       \
        int words[(sizeof(T) + 3) / 4] = {};                                                \
        memcpy(words, &x, sizeof x);                                                        \
        for (int &word : words)                                                             \
            word = builtin(mask, word, lane, (32 - width) << 8 | last_lane);                \
        memcpy(&x, words, sizeof x);                                                        \
        return x;                                                                           \
    }
KFARM_SHUFFLE(__shfl_sync, __nvvm_shfl_sync_idx_i32, 31)
KFARM_SHUFFLE(__shfl_up_sync, __nvvm_shfl_sync_up_i32, 0)
KFARM_SHUFFLE(__shfl_down_sync, __nvvm_shfl_sync_down_i32, 31)
KFARM_SHUFFLE(__shfl_xor_sync, __nvvm_shfl_sync_bfly_i32, 31)

#define KFARM_ATOMIC(T, name, builtin) KFARM_INLINE T name(T *at, T x) { return builtin(at, x, __ATOMIC_RELAXED); }
#define KFARM_ATOMICS(T)                                                                                 \
    KFARM_ATOMIC(T, atomicAdd, __atomic_fetch_add)                                                       \
    KFARM_ATOMIC(T, atomicSub, __atomic_fetch_sub)                                                       \
    KFARM_ATOMIC(T, atomicMin, __atomic_fetch_min)                                                       \
    KFARM_ATOMIC(T, atomicMax, __atomic_fetch_max)                                                       \
    KFARM_ATOMIC(T, atomicAnd, __atomic_fetch_and)                                                       \
    KFARM_ATOMIC(T, atomicOr, __atomic_fetch_or)                                                         \
    KFARM_ATOMIC(T, atomicXor, __atomic_fetch_xor)                                                       \
    KFARM_ATOMIC(T, atomicExch, __atomic_exchange_n)                                                     \
    KFARM_INLINE T atomicCAS(T *at, T expected, T x)                                                     \
    {                                                                                                    \
        __atomic_compare_exchange_n(at, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);        \
        return expected;                                                                                 \
    }
KFARM_ATOMICS(int)
KFARM_ATOMICS(unsigned)
KFARM_ATOMICS(unsigned long long)
KFARM_INLINE float atomicAdd(float *at, float x) { return __nvvm_atom_add_gen_f(at, x); }
KFARM_INLINE double atomicAdd(double *at, double x) { return __nvvm_atom_add_gen_d(at, x); }
KFARM_INLINE float atomicExch(float *at, float x) { return __int_as_float(atomicExch((int *)at, __float_as_int(x))); }
KFARM_INLINE unsigned atomicInc(unsigned *at, unsigned limit) { return __nvvm_atom_inc_gen_ui(at, limit); }
KFARM_INLINE unsigned atomicDec(unsigned *at, unsigned limit) { return __nvvm_atom_dec_gen_ui(at, limit); }
