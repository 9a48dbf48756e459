/* The launches that a kernel takes. Registers and shared memory decide which blocks can start and how many are resident
 * at once, so a new version must take every launch that the old one took, or record what it needs. */
#ifndef COMPILER_CONTEXT_LAUNCHES_H
#define COMPILER_CONTEXT_LAUNCHES_H

#include "compiler/context/context.h"

/* With no more, registers cost no resident warp on any architecture. */
enum { FULL_OCCUPANCY_REGISTERS = 32 };

/* What the host's launch tells of every run of the kernel. */
LaunchFacts launches_in_common(const PtxModule *module, const PtxFunction *kernel, LaunchFacts host);

/* The kernel's static shared memory may change only by a multiple of so many bytes. Kernels with swizzled tiles, those
 * of Triton and CUTLASS too, count on where their shared memory starts, and declare less. */
unsigned launches_shared_step(const IrFunction *fn);

/* Sets the directives of a copy that is about to be measured. */
void launches_make_safe(const PassContext *ctx, IrFunction *fn);

/* Whether the version loses some launch that it would not lose if it required the known block. */
bool launches_need_block(const PassContext *ctx, const Version *version);

/* Records the limits that the version's figures newly set. */
void launches_record_limits(const PassContext *ctx, const Version *version);

/* Why the version cannot stand for the current one, which must be measured; NULL if it can. */
const char *launches_objection(const PassContext *ctx, const Version *version);

/* ptxas 13.0 sizes the area for enable_smem_spilling by the threads that a kernel declares, but addresses it by whole
 * warps. With a partial warp, spills land beyond the block's shared memory. `declared` is .reqntid or .maxntid. */
static inline bool launches_break_vendor_spilling(Dim3 declared)
{
    return dim3_count(declared) % WARP_THREADS != 0;
}

#define VENDOR_SPILLING "enable_smem_spilling"

#endif
