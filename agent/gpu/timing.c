/* Decides how many readings a variant gets, and makes its samples and its time of them.
 *
 * A reading is a whole number of ticks of the GPU's clock, and so is a median of readings. But a launch starts anywhere
 * within a tick, so their mean is right. Where a tick could matter, each sample is therefore the mean of many readings.
 * Timing several launches between one pair of events would be cheaper, but would measure something else: they overlap,
 * and leave no place to restore a buffer or flush the cache. */
#include "agent/gpu/stopwatch.h"

#include "common/base/clock.h"
#include "common/base/statistics.h"

#include <math.h>

enum { FEWEST_SAMPLES = 2 * BATCH_LAUNCHES, MOST_SAMPLES = 8 * BATCH_LAUNCHES, MOST_READINGS = MAX_SAMPLES };

enum { LOSER_SAMPLES = 3 };
#define LOSER_FACTOR 1.25
#define LOSER_MARGIN_US 2.0
#define TIGHT_INTERVAL 0.005 /* of the median, either way */
#define WARM_UP_US 2e3
#define STAYS_WARM_SECONDS 0.02 /* after a measurement, the clocks are still up */
#define BUDGET_US 2e5           /* a slow kernel gets fewer samples */

/* cuda.h says about 0.5 us. There is room for twice that. An H100's clock is finer, but its readings of one short
 * kernel fall in two heaps 0.2 us apart, which misleads a median in the same way. */
#define COARSEST_TICK_US 1.05

/* How far averaging goes. A search need only find its finalists, which are timed again. */
typedef struct {
    double error; /* as a share of the time */
    unsigned readings;
    double budget_us;
} Effort;

static const Effort full_effort = {TIGHT_INTERVAL, MOST_READINGS, BUDGET_US}, search_effort = {0.015, 128, 1e4};

typedef struct {
    double us[MOST_READINGS];
    unsigned count;
} Series;

static double median_of(const Series *series)
{
    return statistics_quantile(series->us, series->count, 0.5);
}

static bool read_more(Stopwatch *watch, Series *readings, unsigned count)
{
    readings->count += count;
    return stopwatch_read(watch, count, readings->us + readings->count - count);
}

static unsigned launches_within(double budget_us, double launch_us, unsigned fewest, unsigned most)
{
    return (unsigned)fmin(fmax(budget_us / fmax(launch_us, 1), fewest), most);
}

static bool clearly_loses(const Stopwatch *watch, double time_us)
{
    double rival_us = watch->gpu->order->rival_us;

    return rival_us > 0 && time_us > LOSER_FACTOR * rival_us + LOSER_MARGIN_US;
}

static bool read_until_tight(Stopwatch *watch, double first_us, Series *readings)
{
    unsigned most = launches_within(BUDGET_US, first_us, 3, MOST_SAMPLES);

    while (readings->count < most &&
           (readings->count < FEWEST_SAMPLES ||
            statistics_median_margin(readings->us, readings->count) > TIGHT_INTERVAL * median_of(readings)))
        if (!read_more(watch, readings, MIN(most - readings->count, readings->count ? BATCH_LAUNCHES : FEWEST_SAMPLES)))
            return false;
    return true;
}

/* What lies further from the median than a tick can explain is a disturbance, and must not drag a mean along. */
static void clip(const Series *readings, Series *clipped)
{
    double median_us = median_of(readings);

    clipped->count = readings->count;
    for (unsigned i = 0; i < readings->count; i++)
        clipped->us[i] = fmin(fmax(readings->us[i], median_us - COARSEST_TICK_US), median_us + COARSEST_TICK_US);
}

static double mean_of(const double *values, unsigned count)
{
    double sum = 0;

    for (unsigned i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

/* How far ticks may have put `time_us` from the truth: its distance from the mean, and that mean's own 95% margin.
 * Readings that all agree may still hide a small share of a tick. */
static double tick_error_us(const Series *clipped, double time_us)
{
    double mean_us = mean_of(clipped->us, clipped->count), squares = 0;

    for (unsigned i = 0; i < clipped->count; i++)
        squares += pow(clipped->us[i] - mean_us, 2);
    return fabs(time_us - mean_us) + fmax(2 * sqrt(squares), COARSEST_TICK_US) / clipped->count;
}

static void average_in_groups(const Series *clipped, Series *samples)
{
    unsigned size = clipped->count / FEWEST_SAMPLES;

    samples->count = FEWEST_SAMPLES;
    for (size_t i = 0; i < FEWEST_SAMPLES; i++)
        samples->us[i] = round(mean_of(clipped->us + i * size, size) * 1e3) / 1e3;
}

/* A variant that trails a search's best need only be told from it. */
static double allowed_error_us(const Order *order, const Effort *effort, double time_us)
{
    return fmax(effort->error * time_us, order->rival_us > 0 ? (time_us - order->rival_us) / 2 : 0);
}

/* `samples` holds single readings, and is left so if ticks do not matter to them. */
static bool average_out_ticks(Stopwatch *watch, Series *samples)
{
    const Order *order = watch->gpu->order;
    const Effort *effort = order->options.stops_early ? &search_effort : &full_effort;
    Series readings = *samples, clipped;

    clip(&readings, &clipped);
    for (unsigned wanted = 2 * FEWEST_SAMPLES; wanted <= effort->readings; wanted *= 2) {
        double time_us = median_of(samples);
        if (tick_error_us(&clipped, time_us) <= allowed_error_us(order, effort, time_us))
            break;
        if (wanted < readings.count)
            continue;
        if (wanted > readings.count && watch->spent_us * wanted > effort->budget_us * readings.count)
            break;
        if (!read_more(watch, &readings, wanted - readings.count))
            return false;
        clip(&readings, &clipped);
        average_in_groups(&clipped, samples);
    }
    return true;
}

static bool take_samples(Stopwatch *watch, Series *samples)
{
    if (!read_more(watch, samples, 1))
        return false;
    double first_us = samples->us[0];
    unsigned exactly = watch->gpu->order->variant.samples;
    if (!exactly && clearly_loses(watch, first_us)) {
        /* The launch that was checked has warmed it up. */
        if (!read_more(watch, samples, LOSER_SAMPLES - 1))
            return false;
        if (clearly_loses(watch, statistics_quantile(samples->us, LOSER_SAMPLES, 0))) {
            outcome_remark(watch->outcome, "sampling stopped early: it is clearly slower than an earlier variant");
            return true;
        }
    }
    bool is_warm = clock_seconds() - watch->gpu->timed_at < STAYS_WARM_SECONDS;
    samples->count = 0;
    if (!is_warm && !stopwatch_warm_up(watch, launches_within(WARM_UP_US, first_us, 0, MOST_READINGS)))
        return false;
    return exactly ? read_more(watch, samples, exactly)
                   : read_until_tight(watch, first_us, samples) && average_out_ticks(watch, samples);
}

static void report_clocks(const Stopwatch *watch, json_t *outcome)
{
    NvmlClocks clocks = watch->throttling ? watch->throttled_clocks : nvml_clocks(watch->gpu->watch);

    if (clocks.sm_mhz)
        json_set_int(outcome, "sm_clock_mhz", clocks.sm_mhz);
    if (clocks.memory_mhz)
        json_set_int(outcome, "memory_clock_mhz", clocks.memory_mhz);
    if (clocks.power_limit_mw)
        json_set_figure(outcome, "power_limit_w", clocks.power_limit_mw / 1e3);
    if (nvml_sees_throttling(watch->gpu->watch))
        json_set_bool(outcome, "throttled", watch->throttling != NULL);
    if (watch->throttling)
        outcome_remark(outcome, "the time may be too long: the GPU stayed throttled, by %s", watch->throttling);
    else if (watch->retakes)
        outcome_remark(outcome, "the GPU was throttled for a while, and those samples were taken again");
}

static void report_company(const Gpu *gpu, json_t *outcome)
{
    unsigned processes = nvml_process_count(gpu->watch);

    if (processes)
        json_set_bool(outcome, "disturbed", processes > 1);
    if (processes > 1)
        outcome_remark(outcome, "the time may be disturbed: another process was on the GPU");
    if (!gpu->watch)
        outcome_remark(outcome, "throttling and other processes on the GPU would go unseen: %s", gpu->unwatched.text);
}

bool gpu_measure(Device *device, ReadyCalls calls, Restores restores, json_t *outcome)
{
    Gpu *gpu = (Gpu *)device;
    Stopwatch watch = {.gpu = gpu, .calls = calls, .restores = restores, .outcome = outcome};
    Series samples = {0};

    if (gpu->order->variant.cold_l2 && !gpu->l2_flush.bytes &&
        !device->allocate(device, 2 * (uint64_t)gpu->l2_bytes, &gpu->l2_flush))
        return outcome_set(outcome, STATUS_LAUNCH_ERROR, "there is no GPU memory left to flush the cache with");
    bool ok = take_samples(&watch, &samples);
    gpu->timed_at = clock_seconds();
    gpu->stays_throttled = watch.throttling != NULL;
    if (!ok || !gpu_check_guards(gpu, outcome))
        return false;
    json_t *listed = json_array();
    for (size_t i = 0; i < samples.count; i++)
        json_array_append_new(listed, json_figure(samples.us[i]));
    json_object_set_new(outcome, "samples_us", listed);
    json_set_figure(outcome, "time_us", median_of(&samples));
    json_set_text(outcome, "time_from", "gpu");
    report_clocks(&watch, outcome);
    report_company(gpu, outcome);
    return true;
}
