/* What each GPU architecture can hold, and how many blocks of a kernel fit on one multiprocessor. */
#ifndef COMMON_DATA_OCCUPANCY_H
#define COMMON_DATA_OCCUPANCY_H

#include <stdbool.h>
#include <stdint.h>

/* One kernel's figures, as `ptxas -v` counts them. All but `registers` and `barriers` are bytes. */
typedef struct {
    unsigned registers, spill_stores, spill_loads, stack_bytes, shared_bytes;
    unsigned barriers;
    bool lacks_stack, lacks_spills; /* ptxas gives no such figure, as for the stack of a recursion; it is then 0 here */
    /* From ptxas's notes. A stall is a fence or a wait that it adds to a wgmma. */
    unsigned product_stalls;
    bool serialises_products, ignores_setmaxnreg;
} Resources;

enum { WARP_THREADS = 32, MAX_BLOCK_THREADS = 1024, MAX_THREAD_REGISTERS = 255, MAX_STATIC_SHARED_BYTES = 49152 };

enum { MAX_BLOCK_DEPTH = 64, MAX_GRID_HEIGHT = 65535 };

/* Per multiprocessor. */
typedef struct {
    unsigned sm; /* 90 for sm_90 */
    unsigned warps, blocks, shared_bytes;
    unsigned reserved_shared_bytes; /* the system's part of each block */
    unsigned shared_unit_bytes;
    unsigned schedulers; /* they split the registers, and a warp's come from one of them */
    unsigned barriers;   /* that its blocks share; 0 where they never run short */
} ArchLimits;

/* 90 for "sm_90" or "sm_90a"; 0 for anything that is not such a name. */
unsigned arch_number(const char *arch);

/* NULL for an architecture that the table lacks. */
const ArchLimits *arch_limits(unsigned sm);

/* Whether a GPU runs a cubin: one of its own architecture, or of an earlier minor version unless that ends in "a". */
bool arch_runs_on(const char *code_arch, const char *gpu_arch);

/* The limits for a kernel whose blocks each use so many barriers. */
ArchLimits arch_with_barriers(const ArchLimits *arch, unsigned barriers);

/* Resident blocks; 0 when even one cannot launch. `shared_bytes` is static plus dynamic. */
unsigned occupancy_blocks(const ArchLimits *arch, unsigned threads, unsigned registers, uint64_t shared_bytes);

/* Resident warps as a fraction of the most that the multiprocessor holds. */
double occupancy_fraction(const ArchLimits *arch, unsigned threads, unsigned registers, uint64_t shared_bytes);

#endif
