#include "agent/gpu/driver.h"

#include "agent/gpu/nvml.h"

#include <string.h>
#include <unistd.h>

#define LIBRARY "libcuda.so.1"

enum { UUID_BYTES = 16 };

static const struct {
    int code;
    Blame blame;
} host_errors[] = {
    {36, BLAME_OLD_DRIVER},  /* CALL_REQUIRES_NEWER_DRIVER */
    {46, BLAME_BUSY},        /* DEVICE_UNAVAILABLE */
    {100, BLAME_HARDWARE},   /* NO_DEVICE */
    {102, BLAME_HARDWARE},   /* DEVICE_NOT_LICENSED */
    {200, BLAME_OLD_DRIVER}, /* INVALID_IMAGE */
    {209, BLAME_OLD_DRIVER}, /* NO_BINARY_FOR_GPU */
    {214, BLAME_HARDWARE},   /* ECC_UNCORRECTABLE */
    {220, BLAME_HARDWARE},   /* NVLINK_UNCORRECTABLE */
    {221, BLAME_OLD_DRIVER}, /* JIT_COMPILER_NOT_FOUND */
    {222, BLAME_OLD_DRIVER}, /* UNSUPPORTED_PTX_VERSION */
    {223, BLAME_OLD_DRIVER}, /* JIT_COMPILATION_DISABLED */
    {226, BLAME_HARDWARE},   /* CONTAINED; its other cause needs a peer GPU, which no kernel here has */
    {802, BLAME_BUSY},       /* SYSTEM_NOT_READY */
    {803, BLAME_HARDWARE},   /* SYSTEM_DRIVER_MISMATCH */
    {805, BLAME_BUSY},       /* MPS_CONNECTION_FAILED */
    {806, BLAME_BUSY},       /* MPS_RPC_FAILURE */
    {807, BLAME_BUSY},       /* MPS_SERVER_NOT_READY */
    {808, BLAME_BUSY},       /* MPS_MAX_CLIENTS_REACHED */
    {809, BLAME_BUSY},       /* MPS_MAX_CONNECTIONS_REACHED */
    {810, BLAME_BUSY},       /* MPS_CLIENT_TERMINATED */
    {916, BLAME_HARDWARE},   /* KEY_ROTATION */
    {999, BLAME_HARDWARE},   /* UNKNOWN, as from a GPU that has fallen off the bus */
};

Blame driver_blame(int code)
{
    for (size_t i = 0; i < COUNT_OF(host_errors); i++)
        if (host_errors[i].code == code)
            return host_errors[i].blame;
    return BLAME_KERNEL;
}

const char *driver_error(const Cuda *cuda, int code)
{
    const char *text = NULL;

    cuda->cuGetErrorString(code, &text);
    return text ? text : "an unknown CUDA error";
}

DriverState driver_open(Cuda *api, Error *err)
{
    const LibrarySymbol symbols[] = {CUDA_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};
    const LibrarySymbol optional[] = {CUDA_OPTIONAL_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};
    Error unused;

    /* Loaded lazily, a module's code and variables would arrive inside the first timed call. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    /* One stream is used, and each further connection makes a context slower to open and to close. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    /* Launches that block would be timed with the host's delay, and one that hangs would outlast its timeout. */
    unsetenv("CUDA_LAUNCH_BLOCKING");
    if (!library_load(LIBRARY, symbols, err)) {
        error_system(err, "the NVIDIA driver could not be loaded (%s)", err->text);
        bool is_installed = library_load(LIBRARY, &(LibrarySymbol){0}, &unused) || access("/dev/nvidiactl", F_OK) == 0;
        return is_installed ? DRIVER_BROKEN : DRIVER_ABSENT;
    }
    library_load_optional(LIBRARY, optional);
    int code = api->cuInit(0);
    if (code == CUDA_SUCCESS)
        return DRIVER_STARTED;
    error_system(err, "the NVIDIA driver did not start: %s", driver_error(api, code));
    return code == CUDA_NO_DEVICE || code == CUDA_STUB_LIBRARY ? DRIVER_ABSENT : DRIVER_BROKEN;
}

/* The digits of a UUID, without the "GPU-" or "MIG-" that NVIDIA's tools put first. */
typedef struct {
    char text[2 * UUID_BYTES + sizeof "----"];
} Uuid;

static int identify(const Cuda *cuda, int index, int *device, Uuid *uuid)
{
    unsigned char bytes[UUID_BYTES] = {0};
    int code = cuda->cuDeviceGet(device, index);
    char *end = uuid->text;

    code = code ? code : cuda->cuDeviceGetUuid_v2(bytes, *device);
    for (int i = 0; i < UUID_BYTES; i++)
        end += snprintf(end, sizeof "-00", "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    return code;
}

bool driver_find_gpu(const Cuda *cuda, const char *uuid, int *device, Error *err)
{
    int count = 0;
    Uuid own;

    cuda->cuDeviceGetCount(&count);
    for (int i = 0; i < count; i++)
        if (identify(cuda, i, device, &own) == CUDA_SUCCESS && text_ends_with(uuid, own.text))
            return true;
    return error_system(err, "the NVIDIA driver no longer lists it");
}

static GpuOffer describe(Arena *arena, const Cuda *cuda, int index)
{
    char name[256] = "";
    Uuid uuid;
    int device = 0, major = 0, minor = 0, version = 0, sm_count = 0, code = identify(cuda, index, &device, &uuid);

    code = code ? code : cuda->cuDeviceGetName(name, sizeof name - 1, device);
    code = code ? code : cuda->cuDeviceGetAttribute(&major, CUDA_CAPABILITY_MAJOR, device);
    code = code ? code : cuda->cuDeviceGetAttribute(&minor, CUDA_CAPABILITY_MINOR, device);
    code = code ? code : cuda->cuDeviceGetAttribute(&sm_count, CUDA_SM_COUNT, device);
    code = code ? code : cuda->cuDriverGetVersion(&version);
    if (code != CUDA_SUCCESS)
        return gpu_offer_unusable(arena_printf(arena, "GPU %d", index),
                                  arena_printf(arena, "it does not answer: %s", driver_error(cuda, code)));
    const char *release = nvml_driver_release(arena), *slice = arena_printf(arena, "MIG-%s", uuid.text);
    bool is_slice = strstr(name, "MIG") || nvml_knows(slice);
    return (GpuOffer){.name = arena_strdup(arena, name),
                      .arch = arena_printf(arena, "sm_%d%d", major, minor),
                      .uuid = is_slice ? slice : arena_printf(arena, "GPU-%s", uuid.text),
                      .sm_count = (unsigned)sm_count,
                      .cuda_version = (unsigned)version,
                      .driver =
                          release ? release : arena_printf(arena, "CUDA %d.%d", version / 1000, version % 1000 / 10)};
}

static void add_gpu(json_t *gpus, GpuOffer gpu)
{
    json_array_append_new(gpus, record_encode(&gpu_offer_record, &gpu));
}

json_t *driver_list_gpus(Error *err)
{
    Cuda cuda = {0};
    DriverState state = driver_open(&cuda, err);
    int count = 0, code = state == DRIVER_STARTED ? cuda.cuDeviceGetCount(&count) : CUDA_SUCCESS;

    if (code != CUDA_SUCCESS)
        error_system(err, "the NVIDIA driver cannot count its GPUs: %s", driver_error(&cuda, code));
    else if (state == DRIVER_STARTED && !count)
        error_system(err, "the NVIDIA driver lists none");
    if (code == CUDA_SUCCESS && state != DRIVER_BROKEN && !count)
        return NULL;
    Arena *arena = arena_new();
    json_t *gpus = json_array();
    if (!count)
        add_gpu(gpus, gpu_offer_unusable("GPU", err->text));
    for (int i = 0; i < count; i++)
        add_gpu(gpus, describe(arena, &cuda, i));
    arena_free(arena);
    return gpus;
}
