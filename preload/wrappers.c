/* All that the library exports. A program reaches the driver through the linker, dlsym or cuGetProcAddress, and gets
 * these wrappers from each. They are chosen by name, since a profiler may hand out addresses of its own. */
#include "preload/allocations.h"
#include "preload/attributes.h"
#include "preload/folder.h"
#include "preload/graphs.h"
#include "preload/images.h"
#include "preload/record.h"
#include "preload/substitute.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))
#define DECLARE(name, parameters) EXPORTED int name parameters;
#define DECLARE_CHANGE(name) DECLARE(name, GRAPH_CHANGE_PARAMETERS)
WRAPPED_FUNCTIONS(DECLARE)
GRAPH_CHANGES(DECLARE_CHANGE)

enum { PER_THREAD_FLAG = 2, NEWEST_KNOWN_VERSION = 13999, SYMBOL_BYTES = 64 };

static void *find_wrapper(const char *name)
{
#define ROW(name) {#name, (void *)(name)},
#define TYPED_ROW(name, parameters) ROW(name)
    static const struct {
        const char *name;
        void *function;
    } wrappers[] = {WRAPPED_FUNCTIONS(TYPED_ROW) GRAPH_CHANGES(ROW)};

    for (size_t i = 0; name[0] == 'c' && name[1] == 'u' && i < sizeof wrappers / sizeof *wrappers; i++)
        if (!strcmp(wrappers[i].name, name))
            return wrappers[i].function;
    return NULL;
}

/* The library's own exports must not make a program believe that there is a driver. */
static __attribute__((noinline)) void *dlsym_wrapped(void *handle, const char *name, void *wrapper)
{
    void *found = real_dlsym()(handle, name);

    if (found == wrapper)
        found = real_dlsym()(RTLD_NEXT, name);
    return found ? wrapper : NULL;
}

/* Other names are passed on by a tail call, because RTLD_NEXT goes by the caller's address. */
EXPORTED void *dlsym(void *handle, const char *name)
{
    void *wrapper = handle == RTLD_NEXT ? NULL : find_wrapper(name);

    if (wrapper)
        return dlsym_wrapped(handle, name, wrapper);
    return real_dlsym()(handle, name);
}

/* The exported name that cuGetProcAddress means by this one. A later CUDA may mean a function that is not known here.
 */
static int wrap_found(int status, const char *name, void **found, int version, uint64_t flags)
{
    static const struct {
        const char *name;
        int since;
    } second_versions[] = {{"cuGetProcAddress", 12000},
                           {"cuMemAlloc", 3020},
                           {"cuMemFree", 3020},
                           {"cuDevicePrimaryCtxReset", 11000},
                           {"cuDevicePrimaryCtxRelease", 11000},
                           {"cuGraphExecKernelNodeSetParams", 12000},
                           {"cuGraphExecUpdate", 12000}};
    const char *suffix = "";
    char symbol[SYMBOL_BYTES];

    if (status || !found || !*found || version > NEWEST_KNOWN_VERSION)
        return status;
    for (size_t i = 0; i < sizeof second_versions / sizeof *second_versions; i++)
        if (!strcmp(name, second_versions[i].name) && version >= second_versions[i].since)
            suffix = "_v2";
    snprintf(symbol, sizeof symbol, "%s%s_ptsz", name, suffix);
    void *wrapper = flags & PER_THREAD_FLAG ? find_wrapper(symbol) : NULL;
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    if (wrapper || (wrapper = find_wrapper(symbol)))
        *found = wrapper;
    return status;
}

int cuGetProcAddress(const char *name, void **found, int version, uint64_t flags)
{
    return wrap_found(driver()->cuGetProcAddress(name, found, version, flags), name, found, version, flags);
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, void *status)
{
    return wrap_found(driver()->cuGetProcAddress_v2(name, found, version, flags, status), name, found, version, flags);
}

/* What the null stream means to a function whose name ends in _ptsz: CU_STREAM_PER_THREAD. */
static void *per_thread(void *stream)
{
    return stream ? stream : (void *)2;
}

/* A launch that is recorded into a graph is dealt with when that is instantiated. */
static int launch(Call *call)
{
    Mode mode = folder_mode();

    if (mode == MODE_OFF || !driver_stream_runs(call->stream))
        return driver_launch(call);
    Kernel *kernel = kernels_find(call->function);
    call->has_odd_attribute |= attributes_have_hidden_cluster(kernel->function, call);
    return mode == MODE_RECORD ? record_launch(kernel, call) : substitute_launch(kernel, call);
}

int cuLaunchKernel(void *function, SHAPE_PARAMETERS, void *stream, void **params, void **extra)
{
    return launch(&(Call){
        function, {{gx, gy, gz}, {bx, by, bz}, shared_bytes, .cooperative = false}, stream, params, .extra = extra});
}

int cuLaunchKernel_ptsz(void *function, SHAPE_PARAMETERS, void *stream, void **params, void **extra)
{
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, per_thread(stream), params, extra);
}

int cuLaunchCooperativeKernel(void *function, SHAPE_PARAMETERS, void *stream, void **params)
{
    return launch(
        &(Call){function, {{gx, gy, gz}, {bx, by, bz}, shared_bytes, .cooperative = true}, stream, .params = params});
}

int cuLaunchCooperativeKernel_ptsz(void *function, SHAPE_PARAMETERS, void *stream, void **params)
{
    return cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, per_thread(stream), params);
}

int cuLaunchKernelEx(const LaunchConfig *config, void *function, void **params, void **extra)
{
    if (!config)
        return driver()->cuLaunchKernelEx(config, function, params, extra);
    Call call = {.function = function,
                 .shape.shared_bytes = config->shared_bytes,
                 .stream = config->stream,
                 .params = params,
                 .extra = extra,
                 .config = config->attribute_count ? config : NULL};
    attributes_of_config(config, &call);
    memcpy(call.shape.grid, config->grid, sizeof call.shape.grid);
    memcpy(call.shape.block, config->block, sizeof call.shape.block);
    return launch(&call);
}

int cuLaunchKernelEx_ptsz(const LaunchConfig *config, void *function, void **params, void **extra)
{
    if (!config)
        return driver()->cuLaunchKernelEx_ptsz(config, function, params, extra);
    LaunchConfig named = *config;
    named.stream = per_thread(config->stream);
    return cuLaunchKernelEx(&named, function, params, extra);
}

/* Whether the options leave the results to the image alone: limits, logs, the target, the cache and line tables. */
static bool are_harmless(const int *options, unsigned count)
{
    static const unsigned harmless = 0x7f | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 | 1 << 13 | 1 << 14;

    for (unsigned i = 0; i < count; i++)
        if ((unsigned)options[i] >= 32 || !(harmless >> options[i] & 1))
            return false;
    return true;
}

static int loaded(int status, void *const *handle, const void *image)
{
    if (!status && folder_mode() != MODE_OFF)
        images_add(*handle, image);
    return status;
}

static int loaded_file(int status, void *const *handle, const char *path)
{
    if (!status && folder_mode() != MODE_OFF)
        images_add_file(*handle, path);
    return status;
}

int cuModuleLoad(void **module, const char *path)
{
    return loaded_file(driver()->cuModuleLoad(module, path), module, path);
}

int cuModuleLoadData(void **module, const void *image)
{
    return loaded(driver()->cuModuleLoadData(module, image), module, image);
}

int cuModuleLoadFatBinary(void **module, const void *image)
{
    return loaded(driver()->cuModuleLoadFatBinary(module, image), module, image);
}

int cuModuleLoadDataEx(void **module, const void *image, unsigned count, int *options, void **values)
{
    int status = driver()->cuModuleLoadDataEx(module, image, count, options, values);

    return loaded(status, module, !status && are_harmless(options, count) ? image : NULL);
}

int cuLibraryLoadData(void **library, const void *image, int *options, void **values, unsigned count, int *own_options,
                      void **own_values, unsigned own_count)
{
    int status =
        driver()->cuLibraryLoadData(library, image, options, values, count, own_options, own_values, own_count);

    return loaded(status, library, !status && are_harmless(options, count) ? image : NULL);
}

int cuLibraryLoadFromFile(void **library, const char *path, int *options, void **values, unsigned count,
                          int *own_options, void **own_values, unsigned own_count)
{
    int status =
        driver()->cuLibraryLoadFromFile(library, path, options, values, count, own_options, own_values, own_count);

    return loaded_file(status, library, !status && are_harmless(options, count) ? path : NULL);
}

static int unloaded(int status)
{
    if (!status)
        substitute_sweep();
    return status;
}

/* The handle is forgotten first: once the driver has it back, another thread may be given it. */
int cuModuleUnload(void *module)
{
    if (module)
        images_remove(module);
    return unloaded(driver()->cuModuleUnload(module));
}

int cuLibraryUnload(void *library)
{
    if (library)
        images_remove(library);
    return unloaded(driver()->cuLibraryUnload(library));
}

int cuLibraryGetModule(void **module, void *library)
{
    int status = driver()->cuLibraryGetModule(module, library);

    if (!status)
        images_add_module(*module, library);
    return status;
}

int cuKernelGetFunction(void **function, void *kernel)
{
    int status = driver()->cuKernelGetFunction(function, kernel);
    void *library, *module;

    if (!status && !driver()->cuKernelGetLibrary(&library, kernel) && !driver()->cuFuncGetModule(&module, *function))
        images_add_module(module, library);
    return status;
}

int cuFuncSetAttribute(void *function, int attribute, int value)
{
    attributes_note_setting(attribute);
    return driver()->cuFuncSetAttribute(function, attribute, value);
}

int cuKernelSetAttribute(int attribute, int value, void *kernel, int device)
{
    attributes_note_setting(attribute);
    return driver()->cuKernelSetAttribute(attribute, value, kernel, device);
}

/* The winners' modules go with the context, which a release ends only if it is the last. */
static int after_release(int status, int device, bool is_reset)
{
    unsigned flags;
    int is_active = false;

    if (!status && (is_reset || driver()->cuDevicePrimaryCtxGetState(device, &flags, &is_active) || !is_active))
        driver_note_reset();
    allocations_note_change();
    return status;
}

int cuDevicePrimaryCtxReset(int device)
{
    return after_release(driver()->cuDevicePrimaryCtxReset(device), device, true);
}

int cuDevicePrimaryCtxReset_v2(int device)
{
    return after_release(driver()->cuDevicePrimaryCtxReset_v2(device), device, true);
}

int cuDevicePrimaryCtxRelease(int device)
{
    return after_release(driver()->cuDevicePrimaryCtxRelease(device), device, false);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    return after_release(driver()->cuDevicePrimaryCtxRelease_v2(device), device, false);
}

static int allocated(int status, const uint64_t *address, size_t bytes)
{
    if (!status)
        allocations_note(*address, bytes);
    allocations_note_change();
    return status;
}

/* If the padding does not fit, the program gets what it asked for. */
#define ALLOCATE(name, ...)                                                               \
    do {                                                                                  \
        size_t padded = folder_mode() == MODE_RECORD ? allocations_padded(bytes) : bytes; \
        int status = driver()->name(address, padded, ##__VA_ARGS__);                      \
        if (status == CU_OUT_OF_MEMORY && padded != bytes)                                \
            status = driver()->name(address, bytes, ##__VA_ARGS__);                       \
        return allocated(status, address, bytes);                                         \
    } while (0)

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    ALLOCATE(cuMemAlloc_v2);
}

int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned flags)
{
    ALLOCATE(cuMemAllocManaged, flags);
}

int cuMemAllocAsync(uint64_t *address, size_t bytes, void *stream)
{
    ALLOCATE(cuMemAllocAsync, stream);
}

int cuMemAllocAsync_ptsz(uint64_t *address, size_t bytes, void *stream)
{
    return cuMemAllocAsync(address, bytes, per_thread(stream));
}

int cuMemAllocFromPoolAsync(uint64_t *address, size_t bytes, void *pool, void *stream)
{
    ALLOCATE(cuMemAllocFromPoolAsync, pool, stream);
}

int cuMemAllocFromPoolAsync_ptsz(uint64_t *address, size_t bytes, void *pool, void *stream)
{
    return cuMemAllocFromPoolAsync(address, bytes, pool, per_thread(stream));
}

static int freed(int status)
{
    allocations_note_change();
    return status;
}

int cuMemFree_v2(uint64_t address)
{
    return freed(driver()->cuMemFree_v2(address));
}

int cuMemFreeAsync(uint64_t address, void *stream)
{
    return freed(driver()->cuMemFreeAsync(address, stream));
}

int cuMemFreeAsync_ptsz(uint64_t address, void *stream)
{
    return cuMemFreeAsync(address, per_thread(stream));
}

int cuMemMap(uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)
{
    int status = driver()->cuMemMap(address, bytes, offset, handle, flags);

    if (!status)
        allocations_note_mapping(address, bytes);
    return status;
}

static int instantiated(int status, void *const *instance, void *graph, const uint64_t *flags)
{
    if (!status && folder_mode() != MODE_OFF)
        graphs_add(*instance, graph, *flags);
    return status;
}

int cuGraphInstantiateWithFlags(void **instance, void *graph, uint64_t flags)
{
    return instantiated(driver()->cuGraphInstantiateWithFlags(instance, graph, flags), instance, graph, &flags);
}

int cuGraphInstantiateWithParams(void **instance, void *graph, uint64_t *flags_first)
{
    return instantiated(driver()->cuGraphInstantiateWithParams(instance, graph, flags_first), instance, graph,
                        flags_first);
}

int cuGraphInstantiateWithParams_ptsz(void **instance, void *graph, uint64_t *flags_first)
{
    return instantiated(driver()->cuGraphInstantiateWithParams_ptsz(instance, graph, flags_first), instance, graph,
                        flags_first);
}

int cuGraphLaunch(void *instance, void *stream)
{
    return folder_mode() == MODE_OFF ? driver()->cuGraphLaunch(instance, stream) : graphs_launch(instance, stream);
}

int cuGraphLaunch_ptsz(void *instance, void *stream)
{
    return cuGraphLaunch(instance, per_thread(stream));
}

int cuGraphExecKernelNodeSetParams_v2(void *instance, void *node, const NodeParams *params)
{
    int status = driver()->cuGraphExecKernelNodeSetParams_v2(instance, node, params);

    if (!status)
        graphs_set_node(instance, node, params);
    return status;
}

int cuGraphNodeSetEnabled(void *instance, void *node, unsigned is_enabled)
{
    int status = driver()->cuGraphNodeSetEnabled(instance, node, is_enabled);

    if (!status)
        graphs_enable_node(instance, node, is_enabled);
    return status;
}

int cuGraphExecDestroy(void *instance)
{
    graphs_remove(instance);
    return driver()->cuGraphExecDestroy(instance);
}

/* The second argument is a node, or for an update a whole graph. */
#define WRAP_CHANGE(name)                                                     \
    int name GRAPH_CHANGE_PARAMETERS                                          \
    {                                                                         \
        int status = driver()->name(instance, a, b, c);                       \
        if (!status)                                                          \
            graphs_note_change(instance, a, strstr(#name, "Update") != NULL); \
        return status;                                                        \
    }
GRAPH_CHANGES(WRAP_CHANGE)
