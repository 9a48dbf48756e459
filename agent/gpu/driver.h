/* The CUDA driver API, through dlopen. The constants are cuda.h's. */
#ifndef AGENT_GPU_DRIVER_H
#define AGENT_GPU_DRIVER_H

#include "common/base/library.h"
#include "common/data/dim3.h"
#include "common/data/job.h"

enum {
    CUDA_SUCCESS = 0,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_NEEDS_NEWER_DRIVER = 36,
    CUDA_NO_DEVICE = 100,
    CUDA_NOT_READY = 600,
    CUDA_ILLEGAL_ADDRESS = 700,
    CUDA_LAUNCH_TIMEOUT = 702,
    CUDA_ASSERT = 710,
    CUDA_MISALIGNED_ADDRESS = 716,
};

enum { CUDA_SM_COUNT = 16, CUDA_L2_BYTES = 38, CUDA_CAPABILITY_MAJOR = 75, CUDA_CAPABILITY_MINOR = 76 };
enum { CUDA_CLOCK_KHZ = 13, CUDA_MEMORY_CLOCK_KHZ = 36, CUDA_MEMORY_BUS_BITS = 37 };
enum { CUDA_MAX_DYNAMIC_SHARED_BYTES = 8, CUDA_LARGE_CLUSTERS = 14 };
enum { CUDA_LAUNCH_COOPERATIVE = 2, CUDA_LAUNCH_CLUSTER = 4, CUDA_LAUNCH_EARLY = 6 };
enum { CUDA_JIT_MAX_REGISTERS = 0, CUDA_JIT_ERROR_LOG = 5, CUDA_JIT_ERROR_LOG_BYTES = 6 };

enum { CUDA_MEMORY_DEVICE = 2, CUDA_MEMORY_ARRAY = 3, CUDA_RESOURCE_ARRAY = 0, CUDA_RESOURCE_LINEAR = 2 };
enum { CUDA_READ_AS_INTEGER = 1, CUDA_NORMALIZED_COORDINATES = 2 };

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct {
    size_t width, height, depth;
    unsigned format, channels, flags;
} CudaArrayShape;

/* CUDA_MEMCPY3D */
typedef struct {
    struct {
        size_t x_bytes, y, z, level;
        unsigned kind;
        const void *host;
        uint64_t address;
        void *array, *reserved;
        size_t pitch, height;
    } from, to;
    size_t row_bytes, height, depth;
} CudaCopy;

typedef struct {
    uint64_t address;
    unsigned format, channels;
    size_t bytes;
} CudaLinear;

/* CUDA_RESOURCE_DESC */
typedef struct {
    unsigned kind;
    union {
        int reserved[32];
        void *array;
        CudaLinear linear;
    };
    unsigned flags;
} CudaResource;

/* CUDA_TEXTURE_DESC */
typedef struct {
    unsigned address[3], filter, flags;
    unsigned unused[21];
} CudaSampler;

/* CUlaunchAttribute */
typedef struct {
    unsigned id;
    _Alignas(8) unsigned value[16];
} CudaLaunchAttribute;

/* CUlaunchConfig */
typedef struct {
    Dim3 grid, block;
    unsigned shared_bytes;
    void *stream;
    CudaLaunchAttribute *attributes;
    unsigned attribute_count;
} CudaLaunch;

/* CUipcMemHandle */
typedef struct {
    unsigned char bytes[64];
} CudaIpcHandle;

enum { CUDA_IPC_LAZY_PEER_ACCESS = 1 };

/* Contexts, modules, functions, events and streams are all opaque pointers. */
#define CUDA_FUNCTIONS(X)                                                                                       \
    X(cuInit, (unsigned))                                                                                       \
    X(cuDriverGetVersion, (int *))                                                                              \
    X(cuGetErrorString, (int, const char **))                                                                   \
    X(cuDeviceGetCount, (int *))                                                                                \
    X(cuDeviceGet, (int *, int))                                                                                \
    X(cuDeviceGetName, (char *, int, int))                                                                      \
    X(cuDeviceGetUuid_v2, (unsigned char *, int))                                                               \
    X(cuDeviceGetAttribute, (int *, int, int))                                                                  \
    X(cuDevicePrimaryCtxRetain, (void **, int))                                                                 \
    X(cuCtxSetCurrent, (void *))                                                                                \
    X(cuCtxSynchronize, (void))                                                                                 \
    X(cuStreamQuery, (void *))                                                                                  \
    X(cuModuleLoadDataEx, (void **, const void *, unsigned, const int *, const uintptr_t *))                    \
    X(cuModuleUnload, (void *))                                                                                 \
    X(cuModuleGetFunction, (void **, void *, const char *))                                                     \
    X(cuModuleGetGlobal_v2, (uint64_t *, uint64_t *, void *, const char *))                                     \
    X(cuFuncSetAttribute, (void *, int, int))                                                                   \
    X(cuLaunchKernel,                                                                                           \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)) \
    X(cuLaunchCooperativeKernel,                                                                                \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **))          \
    X(cuArray3DCreate_v2, (void **, const CudaArrayShape *))                                                    \
    X(cuArrayDestroy, (void *))                                                                                 \
    X(cuMemcpy3DAsync_v2, (const CudaCopy *, void *))                                                           \
    X(cuTexObjectCreate, (uint64_t *, const CudaResource *, const CudaSampler *, const void *))                 \
    X(cuTexObjectDestroy, (uint64_t))                                                                           \
    X(cuMemAlloc_v2, (uint64_t *, size_t))                                                                      \
    X(cuMemFree_v2, (uint64_t))                                                                                 \
    X(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t))                                                        \
    X(cuMemcpyDtoH_v2, (void *, uint64_t, size_t))                                                              \
    X(cuMemcpyDtoDAsync_v2, (uint64_t, uint64_t, size_t, void *))                                               \
    X(cuMemsetD8Async, (uint64_t, unsigned char, size_t, void *))                                               \
    X(cuEventCreate, (void **, unsigned))                                                                       \
    X(cuEventRecord, (void *, void *))                                                                          \
    X(cuEventElapsedTime, (float *, void *, void *))

/* kfarm does without these: each is NULL if the driver lacks it. */
#define CUDA_OPTIONAL_FUNCTIONS(X)                                                                                   \
    X(cuDeviceTotalMem_v2, (size_t *, int))                                                                          \
    X(cuIpcOpenMemHandle_v2, (uint64_t *, CudaIpcHandle, unsigned))                                                  \
    X(cuIpcCloseMemHandle, (uint64_t))                                                                               \
    X(cuProfilerStart, (void))                                                                                       \
    X(cuProfilerStop, (void))                                                                                        \
    X(cuLaunchKernelEx, (const CudaLaunch *, void *, void **, void **))                                              \
    X(cuTensorMapEncodeTiled, (void *, unsigned, uint32_t, uint64_t, const uint64_t *, const uint64_t *,             \
                               const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned))          \
    X(cuTensorMapEncodeIm2col,                                                                                       \
      (void *, unsigned, uint32_t, uint64_t, const uint64_t *, const uint64_t *, const int *, const int *, uint32_t, \
       uint32_t, const uint32_t *, unsigned, unsigned, unsigned, unsigned))

typedef struct {
    CUDA_FUNCTIONS(LIBRARY_FIELD)
    CUDA_OPTIONAL_FUNCTIONS(LIBRARY_FIELD)
} Cuda;

/* Whose fault an error of the driver is. */
typedef enum {
    BLAME_KERNEL,
    BLAME_HARDWARE,
    BLAME_BUSY,       /* another program has the GPU, or a service that it needs is not up yet */
    BLAME_OLD_DRIVER, /* it cannot load what this toolchain makes */
} Blame;

Blame driver_blame(int code);

typedef enum { DRIVER_STARTED, DRIVER_ABSENT /* the machine has no GPU */, DRIVER_BROKEN } DriverState;

/* Loads and starts the driver. Unless it has started, `err` says why. */
DriverState driver_open(Cuda *api, Error *err);
const char *driver_error(const Cuda *cuda, int code);

/* Looks a GPU up by the UUID that driver_list_gpus gave, since the numbers shift when another is lost. */
bool driver_find_gpu(const Cuda *cuda, const char *uuid, int *device, Error *err);

/* An array of GpuOffer records, in the driver's order, with those that cannot be used. NULL if the machine has none. */
json_t *driver_list_gpus(Error *err);

#endif
