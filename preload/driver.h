/* The real driver's functions. The constants and layouts are cuda.h's, and all handles are opaque pointers. */
#ifndef PRELOAD_DRIVER_H
#define PRELOAD_DRIVER_H

#include "preload/format.h"

enum { CU_OUT_OF_MEMORY = 2, CU_NOT_FOUND = 500, CU_NOT_READY = 600 };
enum { CU_CAPABILITY_MAJOR = 75, CU_CAPABILITY_MINOR = 76 };
enum { CU_REGISTERS = 4, CU_MAX_DYNAMIC_SHARED_BYTES = 8, CU_CLUSTER_WIDTH = 11, CU_LARGE_CLUSTERS = 14 };
enum { ATTRIBUTE_COOPERATIVE = 2, ATTRIBUTE_CLUSTER = 4, ATTRIBUTE_PREFERRED_CLUSTER = 11 };
enum { ATTRIBUTE_DEVICE_UPDATABLE = 13, ATTRIBUTE_NEWEST_KNOWN = 16 };

typedef struct {
    unsigned id;
    _Alignas(8) unsigned value[16];
} LaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    const LaunchAttribute *attributes;
    unsigned attribute_count;
} LaunchConfig;

/* CUDA_KERNEL_NODE_PARAMS_v2 */
typedef struct {
    void *function;
    unsigned grid[3], block[3], shared_bytes;
    void **params, **extra;
    void *kernel, *context;
} NodeParams;

#define SHAPE_PARAMETERS \
    unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes
#define WITH_PTSZ(X, name, parameters) X(name, parameters) X(name##_ptsz, parameters)

/* These change an instantiated graph in ways that the library only takes note of. None takes more than four pointers
 * or integers, of which the first is the instance. */
#define GRAPH_CHANGES(X)              \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphExecMemcpyNodeSetParams) \
    X(cuGraphExecMemsetNodeSetParams) \
    X(cuGraphExecNodeSetParams)       \
    X(cuGraphExecUpdate)              \
    X(cuGraphExecUpdate_v2)

/* clang-format off */
#define WRAPPED_FUNCTIONS(X) \
    X(cuGetProcAddress, (const char *name, void **found, int version, uint64_t flags)) \
    X(cuGetProcAddress_v2, (const char *name, void **found, int version, uint64_t flags, void *status)) \
    WITH_PTSZ(X, cuLaunchKernel, (void *function, SHAPE_PARAMETERS, void *stream, void **params, void **extra)) \
    WITH_PTSZ(X, cuLaunchCooperativeKernel, (void *function, SHAPE_PARAMETERS, void *stream, void **params)) \
    WITH_PTSZ(X, cuLaunchKernelEx, (const LaunchConfig *config, void *function, void **params, void **extra)) \
    X(cuModuleLoad, (void **module, const char *path)) \
    X(cuModuleLoadData, (void **module, const void *image)) \
    X(cuModuleLoadFatBinary, (void **module, const void *image)) \
    X(cuModuleLoadDataEx, (void **module, const void *image, unsigned count, int *options, void **values)) \
    X(cuModuleUnload, (void *module)) \
    X(cuLibraryLoadData, (void **library, const void *image, int *options, void **values, unsigned count, int *own_options, void **own_values, unsigned own_count)) \
    X(cuLibraryLoadFromFile, (void **library, const char *path, int *options, void **values, unsigned count, int *own_options, void **own_values, unsigned own_count)) \
    X(cuLibraryUnload, (void *library)) \
    X(cuLibraryGetModule, (void **module, void *library)) \
    X(cuKernelGetFunction, (void **function, void *kernel)) \
    X(cuFuncSetAttribute, (void *function, int attribute, int value)) \
    X(cuKernelSetAttribute, (int attribute, int value, void *kernel, int device)) \
    X(cuDevicePrimaryCtxReset, (int device)) \
    X(cuDevicePrimaryCtxReset_v2, (int device)) \
    X(cuDevicePrimaryCtxRelease, (int device)) \
    X(cuDevicePrimaryCtxRelease_v2, (int device)) \
    X(cuMemAlloc_v2, (uint64_t *address, size_t bytes)) \
    X(cuMemAllocManaged, (uint64_t *address, size_t bytes, unsigned flags)) \
    WITH_PTSZ(X, cuMemAllocAsync, (uint64_t *address, size_t bytes, void *stream)) \
    WITH_PTSZ(X, cuMemAllocFromPoolAsync, (uint64_t *address, size_t bytes, void *pool, void *stream)) \
    X(cuMemFree_v2, (uint64_t address)) \
    WITH_PTSZ(X, cuMemFreeAsync, (uint64_t address, void *stream)) \
    X(cuMemMap, (uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)) \
    X(cuGraphInstantiateWithFlags, (void **instance, void *graph, uint64_t flags)) \
    WITH_PTSZ(X, cuGraphInstantiateWithParams, (void **instance, void *graph, uint64_t *flags_first)) \
    WITH_PTSZ(X, cuGraphLaunch, (void *instance, void *stream)) \
    X(cuGraphExecKernelNodeSetParams_v2, (void *instance, void *node, const NodeParams *params)) \
    X(cuGraphNodeSetEnabled, (void *instance, void *node, unsigned is_enabled)) \
    X(cuGraphExecDestroy, (void *instance))

#define CALLED_FUNCTIONS(X) \
    X(cuCtxGetId, (void *, uint64_t *)) \
    X(cuDevicePrimaryCtxGetState, (int, unsigned *, int *)) \
    X(cuCtxGetDevice, (int *)) \
    X(cuDeviceGetAttribute, (int *, int, int)) \
    X(cuDeviceGetName, (char *, int, int)) \
    X(cuFuncGetName, (const char **, void *)) \
    X(cuFuncGetModule, (void **, void *)) \
    X(cuFuncGetParamInfo, (void *, size_t, size_t *, size_t *)) \
    X(cuFuncGetAttribute, (int *, int, void *)) \
    X(cuKernelGetLibrary, (void **, void *)) \
    X(cuModuleGetFunction, (void **, void *, const char *)) \
    X(cuModuleGetGlobal_v2, (uint64_t *, size_t *, void *, const char *)) \
    X(cuMemGetAddressRange_v2, (uint64_t *, size_t *, uint64_t)) \
    X(cuPointerGetAttributes, (unsigned, const int *, void **, uint64_t)) \
    X(cuMemcpyDtoHAsync_v2, (void *, uint64_t, size_t, void *)) \
    X(cuMemcpyHtoDAsync_v2, (uint64_t, const void *, size_t, void *)) \
    X(cuStreamCreate, (void **, unsigned)) \
    X(cuStreamDestroy_v2, (void *)) \
    X(cuStreamQuery, (void *)) \
    X(cuStreamSynchronize, (void *)) \
    X(cuStreamIsCapturing, (void *, int *)) \
    X(cuThreadExchangeStreamCaptureMode, (int *)) \
    X(cuEventCreate, (void **, unsigned)) \
    X(cuEventRecord, (void *, void *)) \
    X(cuEventElapsedTime, (float *, void *, void *)) \
    X(cuEventDestroy_v2, (void *)) \
    X(cuGraphClone, (void **, void *)) \
    X(cuGraphDestroy, (void *)) \
    X(cuGraphGetNodes, (void *, void **, size_t *)) \
    X(cuGraphGetEdges_v2, (void *, void **, void **, uint64_t *, size_t *)) \
    X(cuGraphNodeGetType, (void *, int *)) \
    X(cuGraphNodeFindInClone, (void **, void *, void *)) \
    X(cuGraphKernelNodeGetParams_v2, (void *, NodeParams *)) \
    X(cuGraphKernelNodeSetParams_v2, (void *, const NodeParams *)) \
    X(cuGraphKernelNodeGetAttribute, (void *, int, void *))
/* clang-format on */

#define GRAPH_CHANGE_PARAMETERS (void *instance, void *a, uintptr_t b, uintptr_t c)

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define DRIVER_FIELD(name, parameters) int(*name) parameters;
#define DRIVER_CHANGE_FIELD(name) DRIVER_FIELD(name, GRAPH_CHANGE_PARAMETERS)
// NOLINTEND(bugprone-macro-parentheses)

/* One that the driver lacks gives CU_NOT_FOUND. */
typedef struct {
    WRAPPED_FUNCTIONS(DRIVER_FIELD)
    CALLED_FUNCTIONS(DRIVER_FIELD)
    GRAPH_CHANGES(DRIVER_CHANGE_FIELD)
} Driver;

const Driver *driver(void);

typedef void *Dlsym(void *handle, const char *name);
Dlsym *real_dlsym(void);

/* One launch, as the program asked for it. */
typedef struct {
    void *function;
    Shape shape;
    void *stream; /* a thread's own default stream is named as such */
    void **params, **extra;
    const LaunchConfig *config; /* only if it has attributes */
    bool has_odd_attribute;
    void *instance; /* a graph whose one enabled node is this launch; or NULL */
} Call;

/* As cuCtxGetId, but a primary context that was reset is sure to have a new one. */
int driver_context_id(void *context, uint64_t *id);
void driver_note_reset(void);

int driver_launch(const Call *call);

/* Until the mode that this gives is restored, the library's calls do not break a graph that is being recorded. */
int driver_relax(void);
void driver_restore(int mode);

/* Whether work for this stream would run, and not be recorded into a graph. */
bool driver_stream_runs(void *stream);

/* Gives up after some seconds, since a kernel may be waiting for this very thread. */
bool driver_await(void *stream);

bool driver_read(void *to, uint64_t from, size_t bytes, void *stream);
bool driver_write(uint64_t to, const void *from, size_t bytes, void *stream);

#endif
