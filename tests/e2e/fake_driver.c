/* A libcuda.so.1 and libnvidia-ml.so.1 for hosts with no GPU, which conftest.py builds. Memory is the host's, and time
 * is a counter. It runs no user's code: any kernel stores 7 through its first argument, and takes as many microseconds
 * for each block as its second says. That number's last digit can make it misbehave once it has been loaded a second
 * time. Its GPUs and their troubles come from the environment:
 *
 *   FAKE_GPUS=9.0/132/H100,lost  the capability, multiprocessors and name of each. `lost` answers no query.
 *   FAKE_VERSION=12040           the CUDA release that the driver supports; it loads no cubin of CUDA 13 below 13000
 *   FAKE_NOT_READY=FILE          while FILE exists, the driver does not start
 *   FAKE_BUSY=FILE               while FILE exists, no context opens
 *   FAKE_FULL=FILE               while FILE exists, only small allocations succeed
 *   FAKE_FAILS=214:0             after a user's kernel on GPU 0, the stream gives error 214
 *   FAKE_FALLS=1                 and NVML then says that the GPU is lost
 *   FAKE_UNIT_NS=1               kernels count in nanoseconds
 *   FAKE_TICK_NS=512             the events' clock ticks so seldom
 *   FAKE_HOT=5:40:1000           launches 5 to 39 take twice as long, and NVML says that they ran at 1000 MHz
 *   FAKE_REASONS=4               NVML's reasons for that; heat if it is not set
 *   FAKE_PROCESSES=1:0:0         how many compute, draw and are clients of MPS
 *   FAKE_NVML_FAILS=9            NVML does not start
 *   FAKE_LOG=FILE                gets a line for each launch of a user's kernel
 */
#include "agent/gpu/driver.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define X(name, parameters) int name parameters;
CUDA_FUNCTIONS(X)
CUDA_OPTIONAL_FUNCTIONS(X)
#undef X

enum { SLOWER_LATER = 1, WRONG_LATER = 2, MOST_MICROSECONDS = 10000, MOST_CARDS = 16, SMALL_BYTES = 2 << 20 };

typedef struct {
    int major, minor, sm_count;
    const char *name;
} Card;

static Card cards[MOST_CARDS];
static int card_count, current, stream_error;
static uint64_t now_ns;
static unsigned launches, loads, first_loads[MOST_MICROSECONDS];

/* One of the numbers that a variable lists with colons. */
static long setting(const char *name, int place, long otherwise)
{
    char *text = getenv(name);

    for (; text && place; place--)
        text = strchr(text, ':') ? strchr(text, ':') + 1 : NULL;
    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool lasts(const char *trouble)
{
    const char *path = getenv(trouble);

    return path && access(path, F_OK) == 0;
}

static bool is_hot(unsigned launch)
{
    return launch >= setting("FAKE_HOT", 0, 0) && launch < setting("FAKE_HOT", 1, 0);
}

static void *at(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void *pointer_in(const void *argument)
{
    return at(*(const uint64_t *)argument);
}

static void read_cards(void)
{
    static char list[1024];
    char *rest = list;

    snprintf(list, sizeof list, "%s", getenv("FAKE_GPUS") ?: "8.0/1/Fake");
    card_count = 0;
    for (char *item; card_count < MOST_CARDS && (item = strsep(&rest, ",")); card_count++) {
        Card *card = &cards[card_count];
        if (!strchr(item, '/'))
            continue;
        card->major = (int)strtol(item, &item, 10);
        card->minor = (int)strtol(item + 1, &item, 10);
        card->sm_count = (int)strtol(item + 1, &item, 10);
        card->name = item + 1;
    }
}

int cuInit(unsigned flags)
{
    FILE *log = fopen("driver.log", "a");

    read_cards();
    if (!log || fprintf(log, "%d\n", getpid()) < 0 || fclose(log) || flags)
        return 1;
    return lasts("FAKE_NOT_READY") ? 802 : 0;
}

int cuGetErrorString(int code, const char **text)
{
    static char words[32];

    snprintf(words, sizeof words, "error %d", code);
    *text = words;
    return 0;
}

int cuDriverGetVersion(int *version)
{
    *version = (int)setting("FAKE_VERSION", 0, 99000);
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = card_count;
    return 0;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return cards[index].name ? 0 : 999;
}

int cuDeviceGetName(char *name, int room, int device)
{
    return snprintf(name, (size_t)room, "%s", cards[device].name) < 0;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device)
{
    return !memset(uuid, device, 16);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    const Card *card = &cards[device];

    *value = attribute == CUDA_CAPABILITY_MAJOR   ? card->major
             : attribute == CUDA_CAPABILITY_MINOR ? card->minor
             : attribute == CUDA_SM_COUNT         ? card->sm_count
                                                  : 1;
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    *bytes = (size_t)1 << 30;
    return !cards[device].name;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &cards[device];
    current = device;
    return lasts("FAKE_BUSY") ? 46 : 0;
}

int cuModuleLoadDataEx(void **module, const void *image, unsigned count, const int *options, const uintptr_t *values)
{
    static const char directive[] = ".target sm_";
    enum { ELF_ABI_VERSION = 8, ABI_OF_CUDA_13 = 8 };
    const char *bytes = image, *target = *bytes == 0x7f ? NULL : strstr(bytes, directive);
    FILE *log = getenv("FAKE_LOADS") ? fopen(getenv("FAKE_LOADS"), "a") : NULL;

    (void)module, (void)count, (void)options, (void)values;
    if (log) {
        fputs("load\n", log);
        fclose(log);
    }
    if (target)
        return strtol(target + strlen(directive), NULL, 10) > 10 * cards[current].major + cards[current].minor ? 218
                                                                                                               : 0;
    return bytes[ELF_ABI_VERSION] >= ABI_OF_CUDA_13 && setting("FAKE_VERSION", 0, 99000) < 13000 ? 200 : 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
    (void)module;
    loads++;
    *function = strdup(name);
    return 0;
}

/* Of words, as in agent/gpu/helpers.ptx. */
static void scan(const uint32_t *got, const uint32_t *want, uint64_t count, uint64_t *totals)
{
    for (uint64_t i = 0; i < count; i++) {
        totals[0] += got[i] != want[i];
        totals[1] += hash_mix(got[i] + (i + 1) * HASH_STEP);
    }
}

static void log_launch(const uint32_t *out, uint64_t ns)
{
    const char *path = getenv("FAKE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;

    if (log) {
        fprintf(log, "{\"ns\": %llu, \"found\": %u, \"blocking\": %ld}\n", (unsigned long long)ns, *out,
                setting("CUDA_LAUNCH_BLOCKING", 0, 0));
        fclose(log);
    }
}

static void run_kernel(uint32_t *out, uint32_t units)
{
    unsigned *first = &first_loads[units % MOST_MICROSECONDS];

    *first = *first ? *first : loads;
    unsigned quirk = *first == loads ? 0 : units % 10;
    uint64_t ns = units * (uint64_t)setting("FAKE_UNIT_NS", 0, 1000) << (is_hot(++launches) || quirk == SLOWER_LATER);
    log_launch(out, ns);
    now_ns += ns;
    *out = quirk == WRONG_LATER ? 8 : 7;
    if (setting("FAKE_FAILS", 1, -1) == current)
        stream_error = (int)setting("FAKE_FAILS", 0, 0);
}

int cuStreamQuery(void *stream)
{
    return stream ? 1 : stream_error;
}

int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared_bytes, void *stream, void **args, void **extra)
{
    if (strcmp(function, "scan") == 0)
        scan(pointer_in(args[0]), pointer_in(args[1]), *(uint64_t *)args[2], pointer_in(args[7]));
    else if (strcmp(function, "hold") != 0)
        run_kernel(pointer_in(args[0]), *(uint32_t *)args[1] * gx);
    return !(gx && gy && gz && bx && by && bz) || shared_bytes || stream || extra;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    if (bytes > SMALL_BYTES && lasts("FAKE_FULL"))
        return CUDA_OUT_OF_MEMORY;
    *address = (uintptr_t)malloc(bytes);
    return 0;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t bytes)
{
    return !memcpy(at(to), from, bytes);
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes)
{
    return !memcpy(to, at(from), bytes);
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void *stream)
{
    return !memcpy(at(to), at(from), bytes) || stream;
}

/* What the Python package calls besides. */
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_open);
int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes);
int cuIpcGetMemHandle(CudaIpcHandle *handle, uint64_t address);

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_open)
{
    *flags = 0;
    *is_open = device == current;
    return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
    return !context;
}

int cuCtxPopCurrent_v2(void **context)
{
    return !context;
}

int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes)
{
    return cuMemcpyDtoDAsync_v2(to, from, bytes, NULL);
}

/* The handle is the path of a copy. */
int cuIpcGetMemHandle(CudaIpcHandle *handle, uint64_t address)
{
    int fd = memfd_create("lent", MFD_CLOEXEC);

    snprintf((char *)handle->bytes, sizeof *handle, "/proc/%d/fd/%d", getpid(), fd);
    return write(fd, at(address), malloc_usable_size(at(address))) < 0;
}

int cuIpcOpenMemHandle_v2(uint64_t *address, CudaIpcHandle handle, unsigned flags)
{
    int fd = open((char *)handle.bytes, O_RDONLY | O_CLOEXEC);

    *address = (uintptr_t)mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_SHARED, fd, 0);
    return fd < 0 || close(fd) || flags != CUDA_IPC_LAZY_PEER_ACCESS;
}

int cuIpcCloseMemHandle(uint64_t address)
{
    return !address;
}

int cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, void *stream)
{
    return !memset(at(to), value, bytes) || stream;
}

int cuEventCreate(void **event, unsigned flags)
{
    *event = malloc(sizeof now_ns);
    return flags != 0;
}

/* Events come in pairs, and the first of each falls anywhere within a tick. */
int cuEventRecord(void *event, void *stream)
{
    static uint64_t events;
    uint64_t tick_ns = (uint64_t)setting("FAKE_TICK_NS", 0, 1);

    now_ns += ++events % 2 ? hash_mix(events) % tick_ns : 0;
    *(uint64_t *)event = now_ns / tick_ns * tick_ns;
    return stream != NULL;
}

int cuEventElapsedTime(float *milliseconds, void *start, void *end)
{
    *milliseconds = (float)((double)(*(uint64_t *)end - *(uint64_t *)start) / 1e6);
    return 0;
}

/* NVML. Like the real one, it knows a MIG slice only by a UUID that says so, and has its clocks from the whole GPU. */
int nvmlInit_v2(void);
int nvmlSystemGetDriverVersion(char *release, unsigned room);
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device);
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *slice, void **device);
int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *mhz);
int nvmlDeviceGetMaxClockInfo(void *device, int clock, unsigned *mhz);
int nvmlDeviceGetEnforcedPowerLimit(void *device, unsigned *milliwatts);
int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons);

enum {
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_GPU_IS_LOST = 15,
    NVML_CLOCK_SM = 1,
    NVML_HEAT = 0x20,
    TOP_MHZ = 2000,
    MEMORY_MHZ = 2600
};

static char whole_gpu, mig_slice;

int nvmlInit_v2(void)
{
    return (int)setting("FAKE_NVML_FAILS", 0, 0);
}

int nvmlSystemGetDriverVersion(char *release, unsigned room)
{
    return snprintf(release, room, "580.0") < 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    bool is_slice = strstr(getenv("FAKE_GPUS") ?: "", "MIG");

    *device = is_slice ? &mig_slice : &whole_gpu;
    return strncmp(uuid, is_slice ? "MIG-" : "GPU-", 4) == 0 ? 0 : NVML_NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *slice, void **device)
{
    *device = &whole_gpu;
    return slice == &mig_slice ? 0 : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *mhz)
{
    *mhz = clock != NVML_CLOCK_SM ? MEMORY_MHZ
           : is_hot(launches)     ? (unsigned)setting("FAKE_HOT", 2, TOP_MHZ / 2)
                                  : TOP_MHZ;
    if (stream_error && getenv("FAKE_FALLS"))
        return NVML_GPU_IS_LOST;
    return device == &whole_gpu ? 0 : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetMaxClockInfo(void *device, int clock, unsigned *mhz)
{
    *mhz = clock == NVML_CLOCK_SM ? TOP_MHZ : MEMORY_MHZ;
    return device == &whole_gpu ? 0 : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetEnforcedPowerLimit(void *device, unsigned *milliwatts)
{
    *milliwatts = 350000;
    return device == &whole_gpu ? 0 : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    *reasons = is_hot(launches) ? (unsigned long long)setting("FAKE_REASONS", 0, NVML_HEAT) : 0;
    return device == &whole_gpu ? 0 : NVML_NOT_SUPPORTED;
}

#define PROCESS_QUERY(name, place)                                         \
    int name(void *device, unsigned *count, void *processes);              \
    int name(void *device, unsigned *count, void *processes)               \
    {                                                                      \
        *count = (unsigned)setting("FAKE_PROCESSES", place, (place) == 0); \
        return !device || !processes;                                      \
    }

PROCESS_QUERY(nvmlDeviceGetComputeRunningProcesses_v3, 0)
PROCESS_QUERY(nvmlDeviceGetGraphicsRunningProcesses_v3, 1)
PROCESS_QUERY(nvmlDeviceGetMPSComputeRunningProcesses_v3, 2)
