/* Opens a GPU, loads a variant and launches it. */
#include "agent/gpu/gpu.h"

#include "agent/gpu/state.h"
#include "agent/run/check.h"
#include "common/base/clock.h"
#include "common/base/embed.h"
#include "common/data/cluster.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

EMBED_FILE(helpers_ptx, "agent/gpu/helpers.ptx");

enum { SELF_TEST_WORDS = 1 << 18, MAX_PRINTED_BYTES = 2000, EAGER_POLL_MICROSECONDS = 2000, POLL_MICROSECONDS = 100 };

bool gpu_check(Gpu *gpu, int code)
{
    if (code != CUDA_SUCCESS && !gpu->first_error) {
        gpu->first_error = code;
        snprintf(gpu->device.broken, sizeof gpu->device.broken, "met a CUDA error: %s", driver_error(&gpu->cuda, code));
    }
    return code == CUDA_SUCCESS;
}

static bool is_of_host(int code)
{
    return driver_blame(code) == BLAME_HARDWARE || driver_blame(code) == BLAME_BUSY;
}

/* For a call that may refuse a kernel and leave the device sound. */
static int check_host(Gpu *gpu, int code)
{
    if (is_of_host(code))
        gpu_check(gpu, code);
    return code;
}

static int load_module(Gpu *gpu, const void *image, unsigned max_registers, void **module, Error *err)
{
    char log[1024] = "";
    int options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES, CUDA_JIT_MAX_REGISTERS};
    uintptr_t values[] = {(uintptr_t)log, sizeof log - 1, max_registers};
    int code = gpu->cuda.cuModuleLoadDataEx(module, image, max_registers ? 3 : 2, options, values);

    if (code != CUDA_SUCCESS)
        error_system(err, "%s%s%s", driver_error(&gpu->cuda, code), *log ? ": " : "", log);
    return check_host(gpu, code);
}

static bool load_function(Gpu *gpu, const BuiltKernel *kernel, json_t *outcome)
{
    const Launch *launch = &gpu->order->variant.launch;
    unsigned dynamic_bytes = 0;
    uint64_t cluster_blocks = dim3_count(kernel->required_cluster);
    void *function = NULL;
    size_t cursor = 0;

    for (KernelCall call; launch_next_call(launch, &cursor, &call);) {
        if (launch->steps.count && !text_equal(launch->steps.items[call.step].entry, kernel->entry))
            continue;
        dynamic_bytes = MAX(dynamic_bytes, build_call(kernel, call).shared_bytes);
        cluster_blocks = MAX(cluster_blocks, dim3_count(call.cluster));
    }
    int status = gpu->cuda.cuModuleGetFunction(&function, gpu->module, kernel->symbol);
    if (status == CUDA_SUCCESS && dynamic_bytes + kernel->resources.shared_bytes > MAX_STATIC_SHARED_BYTES)
        status = gpu->cuda.cuFuncSetAttribute(function, CUDA_MAX_DYNAMIC_SHARED_BYTES, (int)dynamic_bytes);
    if (status == CUDA_SUCCESS && cluster_blocks > PORTABLE_CLUSTER_BLOCKS)
        status = gpu->cuda.cuFuncSetAttribute(function, CUDA_LARGE_CLUSTERS, 1);
    VEC_PUSH(NULL, gpu->functions, function);
    return check_host(gpu, status) == CUDA_SUCCESS ||
           outcome_set(outcome, STATUS_LAUNCH_ERROR,
                       "the driver refuses the kernel with %u bytes of dynamic shared "
                       "memory: %s",
                       dynamic_bytes, driver_error(&gpu->cuda, status));
}

/* With no cubin, the driver compiles the PTX. */
static bool load(Device *device, const Order *order, const Text *code, json_t *outcome)
{
    Gpu *gpu = (Gpu *)device;
    const Build *build = &order->build;
    size_t skipped = build->cubin_hash ? build->ptx_bytes + 1 : 0;
    Text image = {0};
    Error err;

    gpu->order = order;
    gpu->outcome = outcome;
    gpu->is_crowded = false;
    /* A copy, since the driver reads an ELF file in place and needs it aligned. */
    text_add_bytes(&image, code->data + skipped, code->length - skipped);
    int status = load_module(gpu, image.data, skipped ? 0 : build->max_registers, &gpu->module, &err);
    text_free(&image);
    if (driver_blame(status) == BLAME_OLD_DRIVER)
        return outcome_set(outcome, STATUS_NOT_RUN,
                           "this host's driver cannot load what the toolchain makes (%s); upgrade the driver, or name "
                           "an older toolchain with --toolchain",
                           err.text);
    if (status != CUDA_SUCCESS)
        return outcome_set(outcome, STATUS_LAUNCH_ERROR, "the driver cannot load the kernel: %s", err.text);
    VEC_FOR_EACH (kernel, build->kernels)
        if (!load_function(gpu, kernel, outcome))
            return false;
    return true;
}

/* Whatever else the outcome says by now follows from this, and is void. */
static void report_host_error(const Gpu *gpu)
{
    Error problem;

    if (is_of_host(gpu->first_error))
        error_system(&problem, "it %s", gpu->device.broken);
    else if (gpu->first_error && nvml_is_lost(gpu->watch))
        error_system(&problem, "it has fallen off the bus");
    else if (gpu->is_crowded)
        error_system(&problem, "another program holds the memory that a kernel needs");
    else
        return;
    json_object_clear(gpu->outcome);
    json_set_text(gpu->outcome, "host_error", problem.text);
    json_set_bool(gpu->outcome, "host_busy", !gpu->first_error || driver_blame(gpu->first_error) == BLAME_BUSY);
    json_set_bool(gpu->outcome, "retire", true);
}

static void unload(Device *device)
{
    Gpu *gpu = (Gpu *)device;

    if (gpu->module && !device->broken[0])
        gpu_check(gpu, gpu->cuda.cuModuleUnload(gpu->module));
    gpu->module = NULL;
    gpu_free_textures(gpu);
    VEC_FREE(gpu->functions);
    VEC_FREE(gpu->bound);
    report_host_error(gpu);
}

static bool find_variable(Device *device, const char *symbol, Memory *memory)
{
    Gpu *gpu = (Gpu *)device;

    return gpu->cuda.cuModuleGetGlobal_v2(&memory->address, &memory->bytes, gpu->module, symbol) == CUDA_SUCCESS;
}

static uint64_t bind_buffer(Device *device, const char *name, Memory memory)
{
    VEC_PUSH(NULL, ((Gpu *)device)->bound, (Bound){name, memory});
    return memory.address;
}

/* After this, any call that waits for the stream could wait for ever. */
static bool give_up(Gpu *gpu, int code, json_t *outcome)
{
    gpu_check(gpu, code);
    json_set_bool(outcome, "retire", true);
    if (code == CUDA_LAUNCH_TIMEOUT)
        return outcome_set(
            outcome, STATUS_TIMEOUT,
            "the driver's watchdog stopped the kernel, as it does after a few seconds on a GPU that "
            "drives a display; look for an endless loop, use smaller sizes, or use a GPU with no display");
    if (code == CUDA_NOT_READY)
        return outcome_set(outcome, STATUS_TIMEOUT,
                           "the kernel did not finish within %g s; look for an endless loop, "
                           "or raise --timeout",
                           gpu->order->options.timeout_seconds);
    outcome_set_fault(outcome,
                      code == CUDA_ILLEGAL_ADDRESS      ? FAULT_OUT_OF_BOUNDS
                      : code == CUDA_MISALIGNED_ADDRESS ? FAULT_MISALIGNED
                      : code == CUDA_ASSERT             ? FAULT_TRAP
                                                        : FAULT_UNKNOWN,
                      0);
    return outcome_set(outcome, STATUS_FAULT, "the GPU reports: %s; --on sim finds the line",
                       driver_error(&gpu->cuda, code));
}

static int launch_with_attributes(Gpu *gpu, void *function, const ReadyCall *call)
{
    CudaLaunchAttribute attributes[3];
    CudaLaunch launch = {call->grid, call->block, call->shared_bytes, NULL, attributes, 0};
    Dim3 cluster = call->cluster;

    if (cluster.x)
        attributes[launch.attribute_count++] =
            (CudaLaunchAttribute){CUDA_LAUNCH_CLUSTER, {cluster.x, cluster.y, cluster.z}};
    if (call->early)
        attributes[launch.attribute_count++] = (CudaLaunchAttribute){CUDA_LAUNCH_EARLY, {1}};
    if (call->cooperative)
        attributes[launch.attribute_count++] = (CudaLaunchAttribute){CUDA_LAUNCH_COOPERATIVE, {1}};
    return gpu->cuda.cuLaunchKernelEx ? gpu->cuda.cuLaunchKernelEx(&launch, function, call->args, NULL)
                                      : CUDA_NEEDS_NEWER_DRIVER;
}

bool gpu_enqueue(Gpu *gpu, const ReadyCall *call, json_t *outcome)
{
    void *function = gpu->functions.items[call->kernel - gpu->order->build.kernels.items];
    Dim3 grid = call->grid, block = call->block;
    int code = call->cluster.x || call->early ? launch_with_attributes(gpu, function, call)
               : call->cooperative
                   ? gpu->cuda.cuLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                         call->shared_bytes, NULL, call->args)
                   : gpu->cuda.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                              call->shared_bytes, NULL, call->args, NULL);

    if (check_host(gpu, code) == CUDA_SUCCESS)
        return true;
    /* The error may be that of an earlier launch in the queue. */
    if (!gpu_finish(gpu, BATCH_LAUNCHES * gpu->order->options.timeout_seconds, outcome))
        return false;
    return outcome_set(outcome, STATUS_LAUNCH_ERROR, "the driver refuses the launch: %s",
                       driver_error(&gpu->cuda, code));
}

bool gpu_finish(Gpu *gpu, double seconds, json_t *outcome)
{
    double start = clock_seconds(), waited = 0;
    int code;

    while ((code = gpu->cuda.cuStreamQuery(NULL)) == CUDA_NOT_READY && waited < seconds) {
        waited = clock_seconds() - start;
        if (waited * 1e6 > EAGER_POLL_MICROSECONDS)
            usleep(POLL_MICROSECONDS);
    }
    /* Only a synchronisation makes the driver write out what the kernel printed. */
    if (code != CUDA_NOT_READY) {
        int late = gpu->cuda.cuCtxSynchronize();
        code = code ? code : late;
    }
    return code == CUDA_SUCCESS || give_up(gpu, code, outcome);
}

/* Sends standard output and error to `fd`, and returns where the latter went before. */
static int divert_output(int fd)
{
    int before = dup(STDERR_FILENO);

    fflush(NULL);
    dup2(fd, STDOUT_FILENO);
    dup2(fd, STDERR_FILENO);
    return before;
}

static bool enqueue_in_view(Gpu *gpu, const ReadyCall *call, json_t *outcome)
{
    bool is_shown = gpu->order->is_profiled && !call->setup && gpu->cuda.cuProfilerStart && gpu->cuda.cuProfilerStop;

    if (is_shown)
        gpu->cuda.cuProfilerStart();
    bool ok = gpu_enqueue(gpu, call, outcome);
    if (is_shown)
        gpu->cuda.cuProfilerStop();
    return ok;
}

/* It waits for each, so that a fault is laid to the right one; but not before one that is meant to overlap it. */
static bool launch_each(Gpu *gpu, ReadyCalls calls, json_t *outcome)
{
    double deadline = clock_seconds() + gpu->order->options.timeout_seconds;

    VEC_FOR_EACH (call, calls) {
        size_t launched = (size_t)(call - calls.items) + 1;
        bool is_overlapped = launched < calls.count && call[1].early && launched % QUEUED_CALLS;
        gpu_refresh_textures(gpu);
        if (!enqueue_in_view(gpu, call, outcome) ||
            (!is_overlapped && !gpu_finish(gpu, deadline - clock_seconds(), outcome)))
            return calls_blame(calls, call, outcome);
    }
    return true;
}

/* The driver writes printf and assert messages to this process's own streams. Those of timed launches are dropped. */
static bool launch(Device *device, ReadyCalls calls, json_t *outcome)
{
    Gpu *gpu = (Gpu *)device;
    char printed[MAX_PRINTED_BYTES + 1] = "";
    int capture = memfd_create("printed", MFD_CLOEXEC), errors = divert_output(capture);
    bool ok = launch_each(gpu, calls, outcome);

    close(divert_output(errors));
    if (freopen("/dev/null", "w", stdout) && pread(capture, printed, MAX_PRINTED_BYTES, 0) > 0)
        outcome_remark(outcome, "the kernel printed: %s", printed);
    close(errors);
    close(capture);
    return ok && gpu_check_guards(gpu, outcome);
}

static void close_gpu(Device *device)
{
    arena_free(((Gpu *)device)->arena);
}

/* NaN if the driver does not say. */
static double read_attribute(const Gpu *gpu, int attribute, int device)
{
    int value = 0;

    return gpu->cuda.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS && value > 0 ? (double)value : NAN;
}

/* Memory moves data on both edges of its clock. */
static Peak read_peak(const Gpu *gpu, int device)
{
    double sm = 10 * read_attribute(gpu, CUDA_CAPABILITY_MAJOR, device) +
                fmax(read_attribute(gpu, CUDA_CAPABILITY_MINOR, device), 0);

    return (Peak){.sm = (unsigned)fmax(sm, 0),
                  .sm_count = (unsigned)gpu->sm_count,
                  .cycles_per_ns = read_attribute(gpu, CUDA_CLOCK_KHZ, device) / 1e6,
                  .bytes_per_ns = 2 * read_attribute(gpu, CUDA_MEMORY_CLOCK_KHZ, device) / 1e6 *
                                  read_attribute(gpu, CUDA_MEMORY_BUS_BITS, device) / 8};
}

static bool start_context(Gpu *gpu, int device, Error *err)
{
    Cuda *cuda = &gpu->cuda;
    void *context = NULL, *helpers = NULL;

    if (cuda->cuDeviceTotalMem_v2)
        cuda->cuDeviceTotalMem_v2(&gpu->total_bytes, device);
    if (gpu_check(gpu, cuda->cuDevicePrimaryCtxRetain(&context, device)) &&
        gpu_check(gpu, cuda->cuCtxSetCurrent(context))) {
        if (load_module(gpu, helpers_ptx, 0, &helpers, err) != CUDA_SUCCESS)
            return error_system(err, "the driver cannot load kfarm's own kernels, which need sm_50 or later: %s",
                                err->text);
        gpu_check(gpu, cuda->cuModuleGetFunction(&gpu->scan_kernel, helpers, "scan"));
        gpu_check(gpu, cuda->cuModuleGetFunction(&gpu->uniform_kernel, helpers, "uniform"));
        gpu_check(gpu, cuda->cuModuleGetFunction(&gpu->hold_kernel, helpers, "hold"));
        gpu_check(gpu, cuda->cuDeviceGetAttribute(&gpu->sm_count, CUDA_SM_COUNT, device));
        gpu_check(gpu, cuda->cuDeviceGetAttribute(&gpu->l2_bytes, CUDA_L2_BYTES, device));
        gpu_check(gpu, cuda->cuMemAlloc_v2(&gpu->totals, sizeof(Scan)));
        gpu->peak = read_peak(gpu, device);
    }
    return !gpu->device.broken[0] || error_system(err, "opening it %s", gpu->device.broken);
}

/* The scan kernel must find the one word that differs, and the digest that the host finds. */
static bool self_test(Device *device, Error *err)
{
    uint32_t *words = memory_new(SELF_TEST_WORDS, sizeof *words);
    size_t bytes = SELF_TEST_WORDS * sizeof *words;
    Memory got, want;
    Scan scan = {0};

    fill_range(&(Fill){.kind = FILL_RANDOM_BITS}, DTYPE_U32, 0, SELF_TEST_WORDS, words);
    if (device->allocate(device, bytes, &got) && device->allocate(device, bytes, &want)) {
        device->write(device, want, 0, words, bytes);
        words[SELF_TEST_WORDS / 3]++;
        device->write(device, got, 0, words, bytes);
        scan = device->scan(device, got, want, DTYPE_U32, (Tolerance){0});
        device->release(device, got);
        device->release(device, want);
    }
    bool right = scan.unlike == 1 && scan.digest == digest_units(words, bytes, sizeof *words);
    free(words);
    return (right && !device->broken[0]) ||
           error_system(err, "a known-good kernel %s", device->broken[0] ? device->broken : "gave a wrong answer");
}

Device *gpu_open(const char *uuid, bool *is_busy, Error *err)
{
    Arena *arena = arena_new();
    Gpu *gpu = ARENA_NEW(arena, Gpu);
    int device = 0;

    gpu->arena = arena;
    gpu->device = (Device){.close = close_gpu,
                           .load = load,
                           .unload = unload,
                           .find_variable = find_variable,
                           .bind = bind_buffer,
                           .bind_texture = gpu_bind_texture,
                           .encode_tensor_map = gpu_encode_tensor_map,
                           .launch = launch,
                           .measure = gpu_measure};
    gpu_memory_install(gpu);
    if (driver_open(&gpu->cuda, err) == DRIVER_STARTED && driver_find_gpu(&gpu->cuda, uuid, &device, err) &&
        start_context(gpu, device, err) && self_test(&gpu->device, err)) {
        gpu->watch = nvml_watch(arena, uuid, &gpu->unwatched);
        return &gpu->device;
    }
    *is_busy = driver_blame(gpu->first_error) == BLAME_BUSY || gpu->first_error == CUDA_OUT_OF_MEMORY;
    if (*is_busy)
        error_system(err, "it is busy, perhaps with another program: %s", err->text);
    arena_free(arena);
    return NULL;
}

const Peak *gpu_peak(const Device *device)
{
    return &((const Gpu *)device)->peak;
}

const char *gpu_why_unwatched(const Device *device)
{
    const Gpu *gpu = (const Gpu *)device;

    return gpu->watch ? NULL : gpu->unwatched.text;
}
