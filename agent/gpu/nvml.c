#include "agent/gpu/nvml.h"

#include "common/base/clock.h"
#include "common/base/library.h"
#include "common/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libnvidia-ml.so.1"

/* The constants are nvml.h's. */
enum { NVML_SUCCESS = 0, NVML_INSUFFICIENT_SIZE = 7, NVML_GPU_IS_LOST = 15, NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2 };
enum {
    SLOWED_BY_POWER_CAP = 0x4,
    SLOWED_BY_HARDWARE = 0x8,
    SLOWED_BY_HEAT = 0x20 | 0x40,
    SLOWED_BY_POWER_BRAKE = 0x80
};

enum { LISTED_PROCESSES = 8 };

/* Asking can take longer than a variant does, and merely opening and closing a GPU takes a process this long. */
#define FRESH_SECONDS 0.2

/* Many GPUs trim their clock to the power limit under any real load. That is throttling only below this share. */
#define LEAST_CLOCK_SHARE 0.75

typedef struct {
    unsigned pid;
    uint64_t memory_bytes;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

typedef int ProcessQuery(void *device, unsigned *count, NvmlProcess *processes);

#define NVML_FUNCTIONS(X)                             \
    X(nvmlInit_v2, (void))                            \
    X(nvmlSystemGetDriverVersion, (char *, unsigned)) \
    X(nvmlDeviceGetHandleByUUID, (const char *, void **))

#define NVML_OPTIONAL_FUNCTIONS(X)                                                     \
    X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (void *, void **))                 \
    X(nvmlDeviceGetComputeRunningProcesses_v3, (void *, unsigned *, NvmlProcess *))    \
    X(nvmlDeviceGetGraphicsRunningProcesses_v3, (void *, unsigned *, NvmlProcess *))   \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v3, (void *, unsigned *, NvmlProcess *)) \
    X(nvmlDeviceGetClockInfo, (void *, int, unsigned *))                               \
    X(nvmlDeviceGetMaxClockInfo, (void *, int, unsigned *))                            \
    X(nvmlDeviceGetEnforcedPowerLimit, (void *, unsigned *))                           \
    X(nvmlDeviceGetCurrentClocksEventReasons, (void *, unsigned long long *))          \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, (void *, unsigned long long *)) /* its older name */

struct NvmlWatch {
    NVML_FUNCTIONS(LIBRARY_FIELD)
    NVML_OPTIONAL_FUNCTIONS(LIBRARY_FIELD)
    void *device;
    void *board; /* the whole GPU, whose clocks its MIG slices share */
    unsigned processes, power_limit_mw, top_mhz;
    double asked_at;
    bool sees_throttling, has_idle_caller;
};

static bool start(NvmlWatch *api, Error *err)
{
    const LibrarySymbol symbols[] = {NVML_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};

    if (!library_load(LIBRARY, symbols, err))
        return error_system(err, "NVML could not be loaded (%s)", err->text);
    int code = api->nvmlInit_v2();
    return code == NVML_SUCCESS || error_system(err, "NVML did not start (error %d)", code);
}

static bool find_device(NvmlWatch *api, const char *uuid, Error *err)
{
    return start(api, err) && (api->nvmlDeviceGetHandleByUUID(uuid, &api->device) == NVML_SUCCESS ||
                               error_system(err, "NVML does not know %s", uuid));
}

const char *nvml_driver_release(Arena *arena)
{
    NvmlWatch api = {0};
    char release[96] = "";
    Error unused;

    return start(&api, &unused) && api.nvmlSystemGetDriverVersion(release, sizeof release) == NVML_SUCCESS
               ? arena_strdup(arena, release)
               : NULL;
}

bool nvml_knows(const char *uuid)
{
    Error unused;

    return find_device(&(NvmlWatch){0}, uuid, &unused);
}

NvmlWatch *nvml_watch(Arena *arena, const char *uuid, Error *err)
{
    NvmlWatch *api = ARENA_NEW(arena, NvmlWatch);
    const LibrarySymbol optional[] = {NVML_OPTIONAL_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};

    if (!find_device(api, uuid, err))
        return NULL;
    api->has_idle_caller = strstr(getenv("KFARM_CALLER_GPUS") ?: "", uuid + strcspn(uuid, "-")) != NULL;
    library_load_optional(LIBRARY, optional);
    if (!api->nvmlDeviceGetDeviceHandleFromMigDeviceHandle ||
        api->nvmlDeviceGetDeviceHandleFromMigDeviceHandle(api->device, &api->board) != NVML_SUCCESS)
        api->board = api->device;
    return api;
}

typedef struct {
    unsigned count;
    bool has_self;
} Census;

static Census take_census(const NvmlWatch *watch, ProcessQuery *query)
{
    NvmlProcess processes[LISTED_PROCESSES] = {0};
    Census census = {.count = LISTED_PROCESSES};
    int code = query ? query(watch->device, &census.count, processes) : -1;

    if (code != NVML_SUCCESS && code != NVML_INSUFFICIENT_SIZE)
        return (Census){0};
    for (size_t i = 0; i < LISTED_PROCESSES; i++)
        census.has_self |= processes[i].pid == (unsigned)getpid();
    return census;
}

/* In a container the ids are the host's, so this process is counted and not picked out. */
static unsigned count_processes(const NvmlWatch *watch)
{
    Census computing = take_census(watch, watch->nvmlDeviceGetComputeRunningProcesses_v3),
           drawing = take_census(watch, watch->nvmlDeviceGetGraphicsRunningProcesses_v3),
           clients = take_census(watch, watch->nvmlDeviceGetMPSComputeRunningProcesses_v3);
    bool lists_mps_server = clients.count && computing.count > computing.has_self;
    unsigned count = computing.count - lists_mps_server + clients.count - (computing.has_self && clients.has_self);

    return drawing.count > drawing.has_self ? MAX(count, 1) + drawing.count - drawing.has_self : count;
}

static void refresh(NvmlWatch *watch)
{
    if (clock_seconds() - watch->asked_at < FRESH_SECONDS)
        return;
    watch->processes = count_processes(watch);
    if (watch->nvmlDeviceGetEnforcedPowerLimit)
        watch->nvmlDeviceGetEnforcedPowerLimit(watch->board, &watch->power_limit_mw);
    watch->asked_at = clock_seconds();
}

unsigned nvml_process_count(NvmlWatch *watch)
{
    if (!watch)
        return 0;
    refresh(watch);
    return watch->processes - (watch->has_idle_caller && watch->processes > 1);
}

bool nvml_is_lost(const NvmlWatch *watch)
{
    unsigned unused;

    return watch && watch->nvmlDeviceGetClockInfo &&
           watch->nvmlDeviceGetClockInfo(watch->board, NVML_CLOCK_SM, &unused) == NVML_GPU_IS_LOST;
}

static unsigned clock_mhz(const NvmlWatch *watch, int (*query)(void *, int, unsigned *), int clock)
{
    unsigned mhz = 0;

    return query && query(watch->board, clock, &mhz) == NVML_SUCCESS ? mhz : 0;
}

NvmlClocks nvml_clocks(NvmlWatch *watch)
{
    if (!watch)
        return (NvmlClocks){0};
    refresh(watch);
    return (NvmlClocks){clock_mhz(watch, watch->nvmlDeviceGetClockInfo, NVML_CLOCK_SM),
                        clock_mhz(watch, watch->nvmlDeviceGetClockInfo, NVML_CLOCK_MEMORY), watch->power_limit_mw};
}

static bool is_far_below_top_clock(NvmlWatch *watch)
{
    watch->top_mhz = watch->top_mhz ?: clock_mhz(watch, watch->nvmlDeviceGetMaxClockInfo, NVML_CLOCK_SM);
    return !watch->top_mhz ||
           clock_mhz(watch, watch->nvmlDeviceGetClockInfo, NVML_CLOCK_SM) < LEAST_CLOCK_SHARE * watch->top_mhz;
}

/* Clocks that an operator has locked are low for no reason of these, and are as steady as any. */
const char *nvml_throttling(NvmlWatch *watch)
{
    unsigned long long reasons = 0;

    if (!watch)
        return NULL;
    int (*query)(void *, unsigned long long *) =
        watch->nvmlDeviceGetCurrentClocksEventReasons ?: watch->nvmlDeviceGetCurrentClocksThrottleReasons;
    watch->sees_throttling = query && query(watch->board, &reasons) == NVML_SUCCESS;
    return !watch->sees_throttling                                            ? NULL
           : reasons & SLOWED_BY_HEAT                                         ? "heat"
           : reasons & SLOWED_BY_POWER_BRAKE                                  ? "its power supply"
           : reasons & SLOWED_BY_HARDWARE                                     ? "a hardware slowdown"
           : (reasons & SLOWED_BY_POWER_CAP) && is_far_below_top_clock(watch) ? "its power limit"
                                                                              : NULL;
}

bool nvml_sees_throttling(const NvmlWatch *watch)
{
    return watch && watch->sees_throttling;
}
