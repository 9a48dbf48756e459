/* Triton decides how its code is launched, and kfarm's front end notes that in the first line of the PTX. So stored
 * code can be launched again, with no Triton. The note is JSON:
 *
 *   warps, ctas, shared_bytes   of a program
 *   is_specific                 whether it needs the "a" form of its architecture
 *   is_for_second_ptxas         whether Triton would give it to the newer of its two
 *   maps                        for each tensor descriptor: its `arg`, and the `box` and `swizzle` that the code
 * expects; with no box the code takes the tensor's address hidden                      the parameters that follow the
 * suite's: `bytes` wide, and the `size` or `stride` of that axis of an `arg`, or its `nan`; or a buffer of `scratch`
 * bytes for each block */
#ifndef AGENT_TRITON_LAUNCH_H
#define AGENT_TRITON_LAUNCH_H

#include "common/base/text.h"
#include "common/data/variant.h"
#include "compiler/toolchain/toolchain.h"

/* The tensor map that an argument passes, or NULL. */
Arg *triton_descriptor(const Launch *launch, size_t arg);

/* What ptxas must assemble this PTX for. */
const char *triton_target(Arena *arena, const Text *ptx, const char *arch);

/* Of dynamic shared memory; 0 for PTX with no note. */
unsigned triton_shared_bytes(const Text *ptx);

/* The ptxas for it, which may be NULL. */
const char *triton_ptxas(Arena *arena, const Text *ptx, const Toolchain *toolchain);

/* PTX with no note changes nothing. */
bool triton_shape_launches(Arena *arena, const Text *ptx, Variant *variant, Error *err);

#endif
