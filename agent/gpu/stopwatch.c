#include "agent/gpu/stopwatch.h"

#include "common/base/clock.h"

#include <math.h>
#include <unistd.h>

enum { HOLD_NANOSECONDS_PER_CALL = 8000, FIRST_PAUSE_MICROSECONDS = 10000, MOST_RETAKES = 6 };

/* Asking whether the GPU is throttled costs as much as a batch of short launches. */
enum { READINGS_PER_CHECK = 64 };

/* Restoring large buffers can take far longer than the launches that are wanted for warmth. */
#define MOST_WARM_UP_SECONDS 0.05

static void prepare_launch(const Stopwatch *watch)
{
    Gpu *gpu = watch->gpu;

    VEC_FOR_EACH (restore, watch->restores)
        gpu->device.copy(&gpu->device, restore->to, restore->from);
    if (gpu->order->variant.cold_l2)
        gpu_check(gpu, gpu->cuda.cuMemsetD8Async(gpu->l2_flush.address, 0, gpu->l2_flush.bytes, NULL));
}

/* Takes the next event. */
static void mark(Gpu *gpu, size_t *events)
{
    if (*events == gpu->events.count) {
        void *event = NULL;
        gpu_check(gpu, gpu->cuda.cuEventCreate(&event, 0));
        VEC_PUSH(gpu->arena, gpu->events, event);
    }
    gpu_check(gpu, gpu->cuda.cuEventRecord(gpu->events.items[(*events)++], NULL));
}

/* An odd number of events means that a stretch is open. */
static bool enqueue_reading(const Stopwatch *watch, size_t *events)
{
    Gpu *gpu = watch->gpu;
    bool refreshes = gpu_has_stale_textures(gpu);

    prepare_launch(watch);
    VEC_FOR_EACH (call, watch->calls) {
        if (*events % 2 && (call->setup || refreshes))
            mark(gpu, events);
        gpu_refresh_textures(gpu);
        if (*events % 2 == 0 && !call->setup)
            mark(gpu, events);
        if (!gpu_enqueue(gpu, call, watch->outcome))
            return false;
    }
    if (*events % 2)
        mark(gpu, events);
    return true;
}

static double microseconds_between(Gpu *gpu, size_t first, size_t last)
{
    float milliseconds = 0;

    gpu_check(gpu, gpu->cuda.cuEventElapsedTime(&milliseconds, gpu->events.items[first], gpu->events.items[last]));
    return milliseconds * 1e3;
}

static bool read_batch(Stopwatch *watch, unsigned count, double *readings_us)
{
    Gpu *gpu = watch->gpu;
    size_t events = 0, calls = MIN(watch->calls.count, QUEUED_CALLS) * (1 + 3 * gpu_has_stale_textures(gpu));
    uint64_t hold = (uint64_t)count * (watch->restores.count + calls + 3) * HOLD_NANOSECONDS_PER_CALL;

    gpu_check(gpu, gpu->cuda.cuLaunchKernel(gpu->hold_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&hold}, NULL));
    for (unsigned i = 0; i < count; i++)
        if (!enqueue_reading(watch, &events))
            return false;
    if (!gpu_finish(gpu, count * gpu->order->options.timeout_seconds, watch->outcome))
        return false;
    for (size_t i = 0, each = events / count; i < count; i++) {
        double total_us = 0;
        for (size_t event = i * each; event < (i + 1) * each; event += 2)
            total_us += microseconds_between(gpu, event, event + 1);
        readings_us[i] = round(total_us * 1e3) / 1e3;
    }
    watch->spent_us += events ? microseconds_between(gpu, 0, events - 1) : 0;
    return !gpu->device.broken[0];
}

/* The depth of the queue shows in a reading: on an H100, 0.4 us more with 85 launches than with 8. So all batches are
 * small, and those of variants with many launches smaller still, so that each starts with its launches queued. */
static bool read_batches(Stopwatch *watch, unsigned count, double *readings_us)
{
    unsigned most = (unsigned)MIN(MAX(QUEUED_CALLS / watch->calls.count, 1), BATCH_LAUNCHES);

    for (unsigned done = 0; done < count; done += most)
        if (!read_batch(watch, MIN(count - done, most), readings_us + done))
            return false;
    return true;
}

/* Readings are good if the GPU ran free both before and after them.
 * The pauses double, and come to 0.6 s in all. A GPU that stayed throttled through them gets one for each variant,
 * until it recovers, or a search would crawl. */
static bool read_unthrottled(Stopwatch *watch, unsigned count, double *readings_us)
{
    Gpu *gpu = watch->gpu;

    while (read_batches(watch, count, readings_us)) {
        const char *cause = nvml_throttling(gpu->watch);
        bool began_throttled = gpu->was_throttled;
        gpu->was_throttled = cause != NULL;
        if (began_throttled && !cause)
            continue;
        if (cause && watch->retakes < (gpu->stays_throttled ? 1 : MOST_RETAKES)) {
            usleep(FIRST_PAUSE_MICROSECONDS << watch->retakes++);
            continue;
        }
        if (cause && !watch->throttling) {
            watch->throttling = cause;
            watch->throttled_clocks = nvml_clocks(gpu->watch);
        }
        return true;
    }
    return false;
}

bool stopwatch_read(Stopwatch *watch, unsigned count, double *readings_us)
{
    for (unsigned done = 0; done < count; done += READINGS_PER_CHECK)
        if (!read_unthrottled(watch, MIN(count - done, READINGS_PER_CHECK), readings_us + done))
            return false;
    return true;
}

bool stopwatch_warm_up(Stopwatch *watch, unsigned count)
{
    Gpu *gpu = watch->gpu;
    double deadline = clock_seconds() + MOST_WARM_UP_SECONDS;

    for (unsigned done = 0, size = 0; done < count && clock_seconds() < deadline; done += size) {
        size = MIN(MIN(count - done, MAX(done, BATCH_LAUNCHES)), (unsigned)MAX(QUEUED_CALLS / watch->calls.count, 1));
        for (unsigned i = 0; i < size; i++) {
            prepare_launch(watch);
            VEC_FOR_EACH (call, watch->calls) {
                gpu_refresh_textures(gpu);
                if (!gpu_enqueue(gpu, call, watch->outcome))
                    return false;
            }
        }
        if (!gpu_finish(gpu, size * gpu->order->options.timeout_seconds, watch->outcome))
            return false;
    }
    return true;
}
