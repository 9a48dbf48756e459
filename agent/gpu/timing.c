/* Times a kernel by events. Launches are queued in batches behind a kernel that holds the stream, so the GPU never
 * waits for the host inside a sample. Batches go on until the median is tight or the time is spent.
 * A sample of several launches is the sum of its stretches: the runs of launches with nothing untimed between them. */
#include "agent/gpu/state.h"

#include "common/base/clock.h"
#include "common/base/statistics.h"

#include <math.h>

enum { FEWEST_SAMPLES = 2 * BATCH_LAUNCHES, MOST_SAMPLES = 8 * BATCH_LAUNCHES, HOLD_NANOSECONDS_PER_CALL = 8000 };

enum { LOSER_SAMPLES = 3 };
#define LOSER_FACTOR 1.25
#define LOSER_MARGIN_US 2.0
#define TIGHT_INTERVAL 0.005 /* of the median, either way */
#define WARM_UP_US 2e3
#define STAYS_WARM_SECONDS 0.02 /* after a measurement, the clocks are still up */
#define BUDGET_US 2e5           /* a slow kernel gets fewer samples */

typedef struct {
    Gpu *gpu;
    ReadyCalls calls;
    Restores restores;
    json_t *outcome;
} Timer;

static void prepare_launch(const Timer *timer)
{
    Gpu *gpu = timer->gpu;

    VEC_FOR_EACH (restore, timer->restores)
        gpu->device.copy(&gpu->device, restore->to, restore->from);
    if (gpu->order->variant.cold_l2)
        gpu_check(gpu, gpu->cuda.cuMemsetD8Async(gpu->l2_flush, 0, 2 * (size_t)gpu->l2_bytes, NULL));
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
static bool enqueue_sample(const Timer *timer, size_t *events)
{
    Gpu *gpu = timer->gpu;
    bool refreshes = gpu_has_stale_textures(gpu);

    prepare_launch(timer);
    VEC_FOR_EACH (call, timer->calls) {
        if (*events % 2 && (call->setup || refreshes))
            mark(gpu, events);
        gpu_refresh_textures(gpu);
        if (*events % 2 == 0 && !call->setup)
            mark(gpu, events);
        if (!gpu_enqueue(gpu, call, timer->outcome))
            return false;
    }
    if (*events % 2)
        mark(gpu, events);
    return true;
}

static bool run_queued(const Timer *timer, unsigned samples, double *samples_us)
{
    Gpu *gpu = timer->gpu;
    size_t events = 0, calls = MIN(timer->calls.count, QUEUED_CALLS) * (1 + 3 * gpu_has_stale_textures(gpu));
    uint64_t hold = (uint64_t)samples * (timer->restores.count + calls + 3) * HOLD_NANOSECONDS_PER_CALL;

    gpu_check(gpu, gpu->cuda.cuLaunchKernel(gpu->hold_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&hold}, NULL));
    for (unsigned i = 0; i < samples; i++)
        if (!enqueue_sample(timer, &events))
            return false;
    if (!gpu_finish(gpu, samples * gpu->order->options.timeout_seconds, timer->outcome))
        return false;
    for (size_t i = 0, each = events / samples; i < samples; i++) {
        double total = 0;
        for (size_t event = i * each; event < (i + 1) * each; event += 2) {
            float milliseconds = 0;
            gpu_check(gpu, gpu->cuda.cuEventElapsedTime(&milliseconds, gpu->events.items[event],
                                                        gpu->events.items[event + 1]));
            total += milliseconds;
        }
        samples_us[i] = round(total * 1e6) / 1e3;
    }
    return !gpu->device.broken[0];
}

/* Samples of many launches go fewer at a time, so that each starts with its launches queued. */
static bool run_batch(const Timer *timer, unsigned samples, double *samples_us)
{
    unsigned most = (unsigned)MAX(QUEUED_CALLS / timer->calls.count, 1);

    for (unsigned done = 0; done < samples; done += most)
        if (!run_queued(timer, MIN(samples - done, most), samples_us + done))
            return false;
    return true;
}

static unsigned launches_within(double budget_us, double launch_us, unsigned fewest, unsigned most)
{
    return (unsigned)fmin(fmax(budget_us / fmax(launch_us, 1), fewest), most);
}

static bool clearly_loses(const Timer *timer, double time_us)
{
    double rival_us = timer->gpu->order->rival_us;

    return rival_us > 0 && time_us > LOSER_FACTOR * rival_us + LOSER_MARGIN_US;
}

static size_t take_samples(const Timer *timer, double samples_us[MOST_SAMPLES])
{
    double first_us = 0;
    size_t count = 0;

    if (!run_batch(timer, 1, &first_us))
        return 0;
    if (clearly_loses(timer, first_us)) {
        /* The launch that was checked has warmed it up. */
        samples_us[0] = first_us;
        if (!run_batch(timer, LOSER_SAMPLES - 1, samples_us + 1))
            return 0;
        if (clearly_loses(timer, statistics_quantile(samples_us, LOSER_SAMPLES, 0))) {
            outcome_remark(timer->outcome, "sampling stopped early: it is clearly slower than an earlier variant");
            return LOSER_SAMPLES;
        }
    }
    bool is_warm = clock_seconds() - timer->gpu->timed_at < STAYS_WARM_SECONDS;
    unsigned warm_ups = is_warm ? 0 : launches_within(WARM_UP_US, first_us, 0, BATCH_LAUNCHES);
    unsigned most = launches_within(BUDGET_US, first_us, 3, MOST_SAMPLES);
    if (warm_ups && !run_batch(timer, warm_ups, samples_us))
        return 0;
    while (count < most &&
           (count < FEWEST_SAMPLES || statistics_median_margin(samples_us, count) >
                                          TIGHT_INTERVAL * statistics_quantile(samples_us, count, 0.5))) {
        unsigned launches = MIN(most - (unsigned)count, BATCH_LAUNCHES);
        if (!run_batch(timer, launches, samples_us + count))
            return 0;
        count += launches;
    }
    return count;
}

bool gpu_measure(Device *device, ReadyCalls calls, Restores restores, json_t *outcome)
{
    Gpu *gpu = (Gpu *)device;
    double samples_us[MOST_SAMPLES];

    if (gpu->order->variant.cold_l2 && !gpu->l2_flush &&
        gpu->cuda.cuMemAlloc_v2(&gpu->l2_flush, 2 * (size_t)gpu->l2_bytes) != CUDA_SUCCESS)
        return outcome_set(outcome, STATUS_LAUNCH_ERROR, "there is no GPU memory left to flush the cache with");
    size_t count = take_samples(&(Timer){gpu, calls, restores, outcome}, samples_us);
    gpu->timed_at = clock_seconds();
    if (!count || !gpu_check_guards(gpu, outcome))
        return false;
    json_t *samples = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(samples, json_figure(samples_us[i]));
    json_object_set_new(outcome, "samples_us", samples);
    json_set_figure(outcome, "time_us", statistics_quantile(samples_us, count, 0.5));
    json_set_text(outcome, "time_from", "gpu");
    unsigned processes = nvml_process_count(gpu->watch);
    if (processes)
        json_set_bool(outcome, "disturbed", processes > 1);
    if (processes > 1)
        outcome_remark(outcome, "the time may be disturbed: another process was on the GPU");
    return true;
}
