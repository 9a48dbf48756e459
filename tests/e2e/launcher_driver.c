/* As much of a driver as launcher_host.c needs. Memory is the host's, and a launch prints its kernel's name. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ALLOCATIONS = 8, ALIGNMENT = 256 };

static struct {
    CUdeviceptr base;
    size_t size;
} allocations[MOST_ALLOCATIONS], *next = allocations;

static int order[] = {5, 2, 7, 0, 3, 6, 1, 4};

#define SUCCEEDS(name, parameters, action) \
    CUresult name parameters               \
    {                                      \
        action;                            \
        return CUDA_SUCCESS;               \
    }

/* clang-format off */
SUCCEEDS(cuInit, (unsigned flags), )
SUCCEEDS(cuDeviceGet, (CUdevice *device, int number), *device = number)
SUCCEEDS(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), *context = NULL)
SUCCEEDS(cuCtxSetCurrent, (CUcontext context), )
SUCCEEDS(cuModuleLoad, (CUmodule *module, const char *file), *module = NULL)
SUCCEEDS(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name), *function = (CUfunction)name)
SUCCEEDS(cuModuleGetGlobal, (CUdeviceptr *at, size_t *size, CUmodule module, const char *name), *at = (size_t)order)
SUCCEEDS(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value), )
SUCCEEDS(cuStreamSynchronize, (CUstream stream), )
SUCCEEDS(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status), *status = CU_STREAM_CAPTURE_STATUS_NONE)
SUCCEEDS(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t size), memcpy((void *)to, from, size))
SUCCEEDS(cuMemcpyDtoH, (void *to, CUdeviceptr from, size_t size), memcpy(to, (void *)from, size))
SUCCEEDS(cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t size, CUstream stream), cuMemcpyDtoH(to, from, size))
SUCCEEDS(cuMemAlloc, (CUdeviceptr *at, size_t size),
         *at = next->base = (size_t)aligned_alloc(ALIGNMENT, size); next++->size = size)
SUCCEEDS(cuLaunchKernel, (CUfunction function, unsigned x, unsigned y, unsigned z, unsigned a, unsigned b, unsigned c,
                          unsigned shared, CUstream stream, void **args, void **extra),
         fprintf(stderr, "%s\n", (const char *)function))
SUCCEEDS(cuLaunchCooperativeKernel, (CUfunction function, unsigned x, unsigned y, unsigned z, unsigned a, unsigned b,
                                     unsigned c, unsigned shared, CUstream stream, void **args), abort())
/* clang-format on */

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    for (int i = 0; i < MOST_ALLOCATIONS; i++) {
        *base = allocations[i].base;
        *size = allocations[i].size;
        if (address - *base < *size)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}
