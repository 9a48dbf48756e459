/* GPU memory. Every allocation lies between two guard bands, which show a store just outside a buffer:
 * the hardware faults only on an unmapped page. */
#include "agent/gpu/state.h"

#include "agent/run/check.h"

#include <inttypes.h>
#include <string.h>

enum { GUARD_BYTES = 32768, GUARD_PATTERN = 0xa5, HELPER_THREADS = 256, HELPER_BLOCKS_PER_SM = 8 };

/* The driver keeps some for itself. */
#define USABLE_SHARE 0.9

static bool would_fit_alone(const Gpu *gpu, uint64_t bytes)
{
    return (double)(gpu->held_bytes + bytes) < USABLE_SHARE * (double)gpu->total_bytes;
}

static bool allocate(Device *device, uint64_t bytes, Memory *memory)
{
    Gpu *gpu = (Gpu *)device;
    uint64_t base = 0;
    int code = gpu->cuda.cuMemAlloc_v2(&base, bytes + 2 * GUARD_BYTES);

    gpu->is_crowded = code == CUDA_OUT_OF_MEMORY && would_fit_alone(gpu, bytes) && nvml_process_count(gpu->watch) > 1;
    if (code == CUDA_OUT_OF_MEMORY || !gpu_check(gpu, code))
        return false;
    gpu->held_bytes += bytes;
    *memory = (Memory){.address = base + GUARD_BYTES, .bytes = bytes};
    gpu_check(gpu, gpu->cuda.cuMemsetD8Async(base, GUARD_PATTERN, GUARD_BYTES, NULL));
    gpu_check(gpu, gpu->cuda.cuMemsetD8Async(memory->address + bytes, GUARD_PATTERN, GUARD_BYTES, NULL));
    return true;
}

static void release(Device *device, Memory memory)
{
    Gpu *gpu = (Gpu *)device;

    gpu->held_bytes -= memory.bytes;
    if (!device->broken[0])
        gpu_check(gpu, gpu->cuda.cuMemFree_v2(memory.address - GUARD_BYTES));
}

static void write_memory(Device *device, Memory to, uint64_t offset, const void *bytes, size_t size)
{
    Gpu *gpu = (Gpu *)device;

    gpu_check(gpu, gpu->cuda.cuMemcpyHtoD_v2(to.address + offset, bytes, size));
}

static void read_memory(Device *device, Memory from, uint64_t offset, void *bytes, size_t size)
{
    Gpu *gpu = (Gpu *)device;

    gpu_check(gpu, gpu->cuda.cuMemcpyDtoH_v2(bytes, from.address + offset, size));
}

static void copy(Device *device, Memory to, Memory from)
{
    Gpu *gpu = (Gpu *)device;

    gpu_check(gpu, gpu->cuda.cuMemcpyDtoDAsync_v2(to.address, from.address, from.bytes, NULL));
}

/* The handle is in the environment, which the lender gave this run's own agent: a job can name no other memory. The
 * loan is closed again before any kernel of the user's runs, so none can write to it. */
static bool borrow(Device *device, Memory to, const char *loan, Error *err)
{
    Gpu *gpu = (Gpu *)device;
    char variable[128];
    CudaIpcHandle handle = {0};
    Memory lent = {.bytes = to.bytes};

    snprintf(variable, sizeof variable, "KFARM_LOAN_%s", loan);
    const char *hex = getenv(variable);
    if (!hex || strlen(hex) != 2 * sizeof handle)
        return error_input(err, "Python lent it to another run; `save_suite` writes a suite with the elements");
    for (size_t i = 0; i < sizeof handle; i++)
        handle.bytes[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    int code = gpu->cuda.cuIpcOpenMemHandle_v2 && gpu->cuda.cuIpcCloseMemHandle
                   ? gpu->cuda.cuIpcOpenMemHandle_v2(&lent.address, handle, CUDA_IPC_LAZY_PEER_ACCESS)
                   : CUDA_NEEDS_NEWER_DRIVER;
    if (code != CUDA_SUCCESS)
        return error_system(err, "the driver cannot open Python's copy of it (%s); give the array on the host",
                            driver_error(&gpu->cuda, code));
    copy(device, to, lent);
    gpu_check(gpu, gpu->cuda.cuCtxSynchronize());
    gpu_check(gpu, gpu->cuda.cuIpcCloseMemHandle(lent.address));
    return true;
}

static unsigned blocks_for(const Gpu *gpu, uint64_t count)
{
    return (unsigned)MIN(count / HELPER_THREADS + 1, (uint64_t)gpu->sm_count * HELPER_BLOCKS_PER_SM);
}

/* The commonest by far. For a large buffer the host would take as long as dozens of variants do. */
static bool fill_in_place(Device *device, Memory to, const Fill *fill, DType type)
{
    Gpu *gpu = (Gpu *)device;
    uint64_t count = to.bytes / dtype_size(type), seed = fill->seed;
    double low = fill->a, span = fill->b - fill->a;
    void *args[] = {&to.address, &count, &seed, &low, &span};

    if (fill->kind == FILL_ZEROS || (fill->kind == FILL_CONSTANT && dtype_size(type) == 1))
        return gpu_check(gpu, gpu->cuda.cuMemsetD8Async(to.address, (unsigned char)fill->bits, to.bytes, NULL));
    return fill->kind == FILL_UNIFORM && type == DTYPE_F32 &&
           gpu_check(gpu, gpu->cuda.cuLaunchKernel(gpu->uniform_kernel, blocks_for(gpu, count), 1, 1, HELPER_THREADS, 1,
                                                   1, 0, NULL, args, NULL));
}

/* As helpers.ptx numbers them. */
typedef enum { SCAN_BITS, SCAN_WHOLE_FLOATS, SCAN_F16, SCAN_BF16 } ScanKind;

static ScanKind scan_kind(DType type)
{
    return type == DTYPE_F32 || type == DTYPE_F64 ? SCAN_WHOLE_FLOATS
           : type == DTYPE_F16                    ? SCAN_F16
           : type == DTYPE_BF16                   ? SCAN_BF16
                                                  : SCAN_BITS;
}

static Scan scan(Device *device, Memory got, Memory want, DType type, Tolerance tolerance)
{
    Gpu *gpu = (Gpu *)device;
    unsigned unit = digest_unit(type), tolerant = tolerance.given ? scan_kind(type) : SCAN_BITS;
    uint64_t count = got.bytes / unit;
    void *args[] = {&got.address, &want.address,   &count,          &unit,
                    &tolerant,    &tolerance.rtol, &tolerance.atol, &gpu->totals};
    Scan totals = {0};

    gpu_check(gpu, gpu->cuda.cuMemsetD8Async(gpu->totals, 0, sizeof totals, NULL));
    gpu_check(gpu, gpu->cuda.cuLaunchKernel(gpu->scan_kernel, blocks_for(gpu, count), 1, 1, HELPER_THREADS, 1, 1, 0,
                                            NULL, args, NULL));
    gpu_check(gpu, gpu->cuda.cuMemcpyDtoH_v2(&totals, gpu->totals, sizeof totals));
    return totals;
}

/* The distance from the buffer to the nearest byte of the band that has changed, or GUARD_BYTES. */
static size_t first_damage(Gpu *gpu, uint64_t band, bool after)
{
    unsigned char bytes[GUARD_BYTES];
    size_t distance = 0;

    if (!gpu_check(gpu, gpu->cuda.cuMemcpyDtoH_v2(bytes, band, GUARD_BYTES)))
        return GUARD_BYTES;
    while (distance < GUARD_BYTES && bytes[after ? distance : GUARD_BYTES - 1 - distance] == GUARD_PATTERN)
        distance++;
    return distance;
}

bool gpu_check_guards(Gpu *gpu, json_t *outcome)
{
    VEC_FOR_EACH (bound, gpu->bound) {
        Memory memory = bound->memory;
        size_t past = first_damage(gpu, memory.address + memory.bytes, true);
        size_t before = first_damage(gpu, memory.address - GUARD_BYTES, false);
        if (past == GUARD_BYTES && before == GUARD_BYTES)
            continue;
        outcome_set_fault(outcome, FAULT_OUT_OF_BOUNDS, 0);
        json_set_bool(outcome, "retire", true);
        return outcome_set(outcome, STATUS_FAULT,
                           "the kernel wrote outside '%s', which has %" PRIu64 " bytes, at byte "
                           "%" PRId64 "; --on sim finds the line",
                           bound->name, memory.bytes,
                           past < GUARD_BYTES ? (int64_t)(memory.bytes + past) : -1 - (int64_t)before);
    }
    return true;
}

void gpu_memory_install(Gpu *gpu)
{
    gpu->device.allocate = allocate;
    gpu->device.release = release;
    gpu->device.write = write_memory;
    gpu->device.read = read_memory;
    gpu->device.copy = copy;
    gpu->device.fill = fill_in_place;
    gpu->device.borrow = borrow;
    gpu->device.scan = scan;
}
