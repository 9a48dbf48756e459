/* Every kernel of a cubin, with the figures that the cubin tells. Spills are not among them. */
#ifndef COMPILER_TOOLCHAIN_CUBIN_KERNELS_H
#define COMPILER_TOOLCHAIN_CUBIN_KERNELS_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"

typedef struct {
    const char *symbol;
    bool is_static;
    double registers, stack_bytes, shared_bytes, code_bytes; /* as `ptxas -v` counts them; NaN if it does not say */
} CubinKernel;

typedef struct {
    const char *arch;
    const char *maker, *version; /* "ptxas" or "nvlink", and "13.0.88"; NULL in the cubins of older releases */
    bool relocatable;            /* still to be linked */
    VEC(CubinKernel) kernels;
} CubinKernels;

bool cubin_list_kernels(Arena *arena, const Text *cubin, CubinKernels *list, Error *err);

/* From sm_90 on, a finished cubin, and so nvlink and cuobjdump, count the system's part of shared memory too. */
double cubin_own_shared_bytes(const char *arch, double linked_bytes);

#endif
