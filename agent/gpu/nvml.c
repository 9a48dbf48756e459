#include "agent/gpu/nvml.h"

#include "common/base/clock.h"
#include "common/base/library.h"

#include <stdint.h>

enum { NVML_SUCCESS = 0, NVML_INSUFFICIENT_SIZE = 7, LISTED_PROCESSES = 8 };

/* Asking can take longer than a variant does, and merely opening and closing a GPU takes a process this long. */
#define FRESH_SECONDS 0.2

typedef struct {
    unsigned pid;
    uint64_t memory_bytes;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

#define NVML_FUNCTIONS(X)                                 \
    X(nvmlInit_v2, (void))                                \
    X(nvmlSystemGetDriverVersion, (char *, unsigned))     \
    X(nvmlDeviceGetHandleByUUID, (const char *, void **)) \
    X(nvmlDeviceGetComputeRunningProcesses_v3, (void *, unsigned *, NvmlProcess *))

struct NvmlWatch {
    NVML_FUNCTIONS(LIBRARY_FIELD)
    void *device;
    unsigned processes;
    double asked_at;
};

static bool start(NvmlWatch *api)
{
    const LibrarySymbol symbols[] = {NVML_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};
    Error unused;

    return library_load("libnvidia-ml.so.1", symbols, &unused) && api->nvmlInit_v2() == NVML_SUCCESS;
}

const char *nvml_driver_release(Arena *arena)
{
    NvmlWatch api = {0};
    char release[96] = "";

    return start(&api) && api.nvmlSystemGetDriverVersion(release, sizeof release) == NVML_SUCCESS
               ? arena_strdup(arena, release)
               : NULL;
}

NvmlWatch *nvml_watch(Arena *arena, const char *uuid)
{
    NvmlWatch *watch = ARENA_NEW(arena, NvmlWatch);

    return start(watch) && watch->nvmlDeviceGetHandleByUUID(uuid, &watch->device) == NVML_SUCCESS ? watch : NULL;
}

unsigned nvml_process_count(NvmlWatch *watch)
{
    NvmlProcess processes[LISTED_PROCESSES];
    unsigned count = LISTED_PROCESSES;

    if (watch && clock_seconds() - watch->asked_at > FRESH_SECONDS) {
        int code = watch->nvmlDeviceGetComputeRunningProcesses_v3(watch->device, &count, processes);
        watch->processes = code == NVML_SUCCESS || code == NVML_INSUFFICIENT_SIZE ? count : 0;
        watch->asked_at = clock_seconds();
    }
    return watch ? watch->processes : 0;
}
