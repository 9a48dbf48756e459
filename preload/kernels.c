#include "preload/kernels.h"

#include "preload/folder.h"
#include "preload/images.h"
#include "preload/record.h"
#include "preload/substitute.h"

#include <stdlib.h>

enum { BUCKETS = 4096, EXTRA_BUFFER = 1, EXTRA_SIZE = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kernel *_Atomic buckets[BUCKETS];
static Kernel unknown = {.name = "(unknown)", .trouble = REASON_UNKNOWN_CODE, .lock = PTHREAD_MUTEX_INITIALIZER};

static void announce(Kernel *kernel)
{
    struct iovec parts[] = {{&kernel->record, sizeof kernel->record}, {(void *)kernel->name, strlen(kernel->name)}};

    kernel->id = digest_add(kernel->record.image, &kernel->record.sm, sizeof kernel->record.sm);
    kernel->id = digest_add(kernel->id, kernel->name, strlen(kernel->name));
    folder_put(kernel->id, ".kernel", parts, 2);
    kernel->tally = folder_new_tally(kernel->id, (Shape){0});
}

static void announce_unknown(void)
{
    announce(&unknown);
}

Kernel *kernels_unknown(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, announce_unknown);
    return &unknown;
}

/* Each kind of handle is refused by the other's functions. */
static bool find_function(void *handle, void **function, void **module)
{
    void *library = NULL;

    *function = handle;
    if (!driver()->cuFuncGetModule(module, handle))
        return true;
    if (driver()->cuKernelGetLibrary(&library, handle) || driver()->cuKernelGetFunction(function, handle) ||
        driver()->cuFuncGetModule(module, *function))
        return false;
    images_add_module(*module, library);
    return true;
}

void kernels_trace(void *handle)
{
    void *function, *module;
    int mode = driver_relax();

    find_function(handle, &function, &module);
    driver_restore(mode);
}

static bool describe(Kernel *kernel)
{
    const Driver *cuda = driver();
    int device, major, minor, registers;

    if (!find_function(kernel->handle, &kernel->function, &kernel->module) ||
        cuda->cuFuncGetName(&kernel->name, kernel->function) || cuda->cuCtxGetDevice(&device) ||
        cuda->cuDeviceGetAttribute(&major, CU_CAPABILITY_MAJOR, device) ||
        cuda->cuDeviceGetAttribute(&minor, CU_CAPABILITY_MINOR, device) ||
        cuda->cuDeviceGetName(kernel->gpu, sizeof kernel->gpu, device))
        return false;
    /* This loads it, which its first time should not include. */
    cuda->cuFuncGetAttribute(&registers, CU_REGISTERS, kernel->function);
    kernel->record.image = images_digest(kernel->module);
    kernel->record.sm = (uint32_t)(10 * major + minor);
    return (kernel->name = strdup(kernel->name)) != NULL;
}

static Kernel *make(void *handle, uint64_t context)
{
    Kernel *kernel = calloc(1, sizeof *kernel);

    if (!kernel)
        return NULL;
    kernel->handle = handle;
    kernel->context = context;
    pthread_mutex_init(&kernel->lock, NULL);
    if (!describe(kernel)) {
        free(kernel);
        return NULL;
    }
    kernel->epoch = images_epoch();
    announce(kernel);
    kernel->trouble = !digest_is_set(kernel->record.image) ? REASON_UNKNOWN_CODE
                      : folder_mode() == MODE_RECORD       ? record_prepare(kernel)
                                                           : substitute_prepare(kernel);
    return kernel;
}

/* After an unload, the handle may mean the same kernel, another, or the same code with new variables. */
static bool still_holds(const Kernel *kernel)
{
    void *function, *module;
    const char *name;

    return find_function(kernel->handle, &function, &module) && function == kernel->function &&
           module == kernel->module && images_is_loaded_since(module, kernel->epoch) &&
           !driver()->cuFuncGetName(&name, function) && !strcmp(name, kernel->name);
}

static Kernel *find_slowly(Kernel *_Atomic *bucket, void *handle, uint64_t context)
{
    uint64_t epoch = images_epoch();
    Kernel *_Atomic *link = bucket, *kernel;

    while ((kernel = *link) && (kernel->handle != handle || kernel->context != context))
        link = &kernel->next;
    if (kernel && still_holds(kernel)) {
        kernel->epoch = epoch;
        return kernel;
    }
    if (kernel)
        *link = kernel->next;
    if ((kernel = make(handle, context))) {
        kernel->next = *bucket;
        *bucket = kernel;
    }
    return kernel;
}

Kernel *kernels_find(void *handle)
{
    Kernel *_Atomic *bucket = &buckets[digest_mix((uintptr_t)handle) % BUCKETS];
    uint64_t context;

    if (!handle || driver_context_id(NULL, &context))
        return kernels_unknown();
    for (Kernel *kernel = *bucket; kernel; kernel = kernel->next)
        if (kernel->handle == handle && kernel->context == context && kernel->epoch == images_epoch())
            return kernel;
    int mode = driver_relax();
    pthread_mutex_lock(&lock);
    Kernel *kernel = find_slowly(bucket, handle, context);
    pthread_mutex_unlock(&lock);
    driver_restore(mode);
    return kernel ? kernel : kernels_unknown();
}

bool kernel_read_params(Kernel *kernel, uint32_t count)
{
    if (!(kernel->params = calloc((size_t)count + 1, sizeof(Param))))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        size_t offset, bytes;
        if (driver()->cuFuncGetParamInfo(kernel->function, i, &offset, &bytes) || offset + bytes > MAX_ARGUMENT_BYTES ||
            offset < kernel->argument_bytes)
            return false;
        kernel->params[i] = (Param){(uint32_t)offset, (uint32_t)bytes};
        kernel->argument_bytes = (uint32_t)(offset + bytes);
    }
    kernel->param_count = count;
    return true;
}

const void *kernel_argument(const Kernel *kernel, const Call *call, uint32_t index)
{
    const Param *param = &kernel->params[index];
    const char *buffer = NULL;
    const size_t *bytes = NULL;

    if (call->params)
        return call->params[index];
    for (void **pair = call->extra; pair && pair[0]; pair += 2) {
        if ((uintptr_t)pair[0] == EXTRA_BUFFER)
            buffer = pair[1];
        else if ((uintptr_t)pair[0] == EXTRA_SIZE)
            bytes = pair[1];
        else
            return NULL;
    }
    return buffer && bytes && param->offset + param->bytes <= *bytes ? buffer + param->offset : NULL;
}

bool kernel_pack(const Kernel *kernel, const Call *call, uint8_t *packed, size_t room)
{
    memset(packed, 0, room);
    for (uint32_t i = 0; i < kernel->param_count && kernel->params[i].offset < room; i++) {
        const void *argument = kernel_argument(kernel, call, i);
        size_t left = room - kernel->params[i].offset;
        if (!argument)
            return false;
        memcpy(packed + kernel->params[i].offset, argument,
               kernel->params[i].bytes < left ? kernel->params[i].bytes : left);
    }
    return true;
}
