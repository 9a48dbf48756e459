#include "preload/record.h"

#include "preload/allocations.h"
#include "preload/folder.h"
#include "preload/snapshot.h"

#include <stdlib.h>

/* The first shapes of a kernel are saved at once, and the others only if they keep coming or are far larger. */
enum { MOST_SHAPES = 64, EAGER_SHAPES = 3, MOST_SAVED_SHAPES = 8, LAUNCHES_TO_EARN = 16, GROWTH_TO_EARN = 8 };
/* A first launch may do next to nothing, as in a search from one node. Then a later one is saved in its place. */
enum { MOST_RETAKES = 3, RETAKE_FACTOR = 2, RETAKE_LEAST_NS = 20000 };
/* Launches are timed less and less often. */
enum { TIMING_GROWTH = 4, MOST_PENDING = 256 };

typedef struct {
    Tally *tally;
    uint64_t launches, next_timed, next_retake;
    _Atomic uint64_t saved_ns; /* the time of the launch that was saved */
    unsigned retakes;
    bool has_first, was_tried;
    uint64_t first[WATCHED_ARGUMENT_BYTES / sizeof(uint64_t)];
} Series;

struct Recording {
    Answer *answer; /* with the variables' names behind it */
    size_t name_count, series_count, saved_count;
    uint64_t most_saved_blocks;
    Series *series[MOST_SHAPES], rest;
};

/* A launch between two events, which may be still under way. */
typedef struct {
    Tally *tally;
    void *start, *end;
    uint64_t context;
    bool is_first;
} Timing;

/* While a launch is saved, other threads' launches wait, since they may write to its memory. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static Timing pending[MOST_PENDING];
static size_t pending_count;

Reason record_prepare(Kernel *kernel)
{
    struct Recording *recording = kernel->recording = calloc(1, sizeof *recording);
    size_t bytes;

    if (!recording)
        return REASON_NOT_SAVED;
    recording->rest = (Series){.tally = kernel->tally, .was_tried = true};
    kernel->tally->unsaved = REASON_MANY_SHAPES;
    if (!(recording->answer = folder_ask(kernel->id, &bytes)) || !recording->answer->is_wanted)
        return REASON_REFUSED;
    for (size_t i = sizeof(Answer); i < bytes; i++)
        recording->name_count += !((const char *)recording->answer)[i];
    return kernel_read_params(kernel, recording->answer->param_count) ? REASON_NONE : REASON_ARGUMENTS;
}

bool record_is_skipped(const Kernel *kernel)
{
    return !kernel->recording || !kernel->recording->answer || kernel->recording->answer->is_skipped;
}

static Series *find_series(Kernel *kernel, const Shape *shape)
{
    struct Recording *recording = kernel->recording;

    for (size_t i = 0; i < recording->series_count; i++)
        if (!memcmp(&recording->series[i]->tally->shape, shape, sizeof *shape))
            return recording->series[i];
    Series *series = recording->series_count < MOST_SHAPES ? calloc(1, sizeof *series) : NULL;
    if (!series)
        return &recording->rest;
    series->tally = folder_new_tally(kernel->id, *shape);
    series->tally->unsaved = kernel->trouble ? kernel->trouble : REASON_MANY_SHAPES;
    series->was_tried = kernel->trouble != REASON_NONE;
    return recording->series[recording->series_count++] = series;
}

static void watch_arguments(const Kernel *kernel, const Call *call, Series *series)
{
    uint64_t packed[WATCHED_ARGUMENT_BYTES / sizeof(uint64_t)];
    size_t bytes = kernel->argument_bytes < sizeof packed ? (kernel->argument_bytes + 7) / 8 * 8 : sizeof packed;

    if (kernel->trouble || !kernel_pack(kernel, call, (uint8_t *)packed, bytes))
        return;
    if (!series->has_first)
        memcpy(series->first, packed, bytes);
    for (size_t i = 0; i < bytes / sizeof *packed; i++) {
        uint64_t difference = packed[i] ^ series->first[i];
        series->tally->changed[i] |= difference;
        if ((difference || !series->has_first) && !(series->tally->strays >> i & 1) && !allocations_size_at(packed[i]))
            series->tally->strays |= UINT64_C(1) << i;
    }
    series->has_first = true;
}

Tally *record_note(Kernel *kernel, const Call *call)
{
    if (!kernel->recording) {
        kernel->tally->unsaved = kernel->trouble;
        return kernel->tally;
    }
    pthread_mutex_lock(&kernel->lock);
    Series *series = find_series(kernel, &call->shape);
    watch_arguments(kernel, call, series);
    pthread_mutex_unlock(&kernel->lock);
    return series->tally;
}

/* A cold start makes any first launch look long, so it is taken for the shortest that was seen. */
static bool earns_retake(Series *series)
{
    const Tally *tally = series->tally;

    if (!series->retakes && tally->timed && tally->least_ns < series->saved_ns)
        series->saved_ns = tally->least_ns + 1;
    if (series->retakes == MOST_RETAKES || series->launches < series->next_retake || !tally->timed ||
        tally->timed_ns < tally->timed * (RETAKE_FACTOR * series->saved_ns + RETAKE_LEAST_NS))
        return false;
    series->retakes++;
    series->next_retake = series->launches + series->launches / 2;
    return true;
}

static bool earns_snapshot(struct Recording *recording, Series *series, const Call *call)
{
    uint64_t blocks = (uint64_t)call->shape.grid[0] * call->shape.grid[1] * call->shape.grid[2];

    if (series->saved_ns)
        return !call->has_odd_attribute && earns_retake(series);
    if (!series->was_tried && call->has_odd_attribute) {
        series->tally->unsaved = REASON_ATTRIBUTES;
        return false;
    }
    if (series->was_tried || recording->saved_count == MOST_SAVED_SHAPES ||
        (recording->saved_count >= EAGER_SHAPES && series->launches < LAUNCHES_TO_EARN &&
         blocks < GROWTH_TO_EARN * recording->most_saved_blocks))
        return false;
    if (blocks > recording->most_saved_blocks)
        recording->most_saved_blocks = blocks;
    recording->saved_count++;
    return series->was_tried = true;
}

/* The first launch of a shape finds cold caches, so its time stands only until there is another. */
static bool collect(const Timing *timing)
{
    Tally *tally = timing->tally;
    float ms = 0;
    int status = driver()->cuEventElapsedTime(&ms, timing->start, timing->end);

    if (status == CU_NOT_READY)
        return false;
    if (!status && timing->is_first) {
        tally->first_ns = (uint64_t)(ms * 1e6);
    } else if (!status) {
        uint64_t ns = (uint64_t)(ms * 1e6);
        tally->least_ns = tally->timed && tally->least_ns < ns ? tally->least_ns : ns;
        tally->timed_ns += ns;
        tally->timed++;
    }
    driver()->cuEventDestroy_v2(timing->start);
    driver()->cuEventDestroy_v2(timing->end);
    return true;
}

/* Events die with their context, so only those of the current one are touched. */
static void collect_timings(void)
{
    uint64_t context;

    if (driver_context_id(NULL, &context) || pthread_mutex_trylock(&pending_lock))
        return;
    for (size_t i = pending_count; i-- > 0;)
        if (pending[i].context == context && collect(&pending[i]))
            pending[i] = pending[--pending_count];
    pthread_mutex_unlock(&pending_lock);
}

static void keep_timing(Timing timing)
{
    static bool collects_at_exit;

    pthread_mutex_lock(&pending_lock);
    /* This is later than the runtime's own handler was set, so it runs while the context lives. */
    collects_at_exit = collects_at_exit || !atexit(collect_timings);
    if (pending_count == MOST_PENDING)
        pending_count--;
    pending[pending_count++] = timing;
    pthread_mutex_unlock(&pending_lock);
}

/* `timing` is left with no end if it could not be set up. */
static int launch_timed(const Call *call, Timing *timing)
{
    const Driver *cuda = driver();
    bool ready = !cuda->cuEventCreate(&timing->start, 0) && !cuda->cuEventCreate(&timing->end, 0) &&
                 !cuda->cuEventRecord(timing->start, call->stream);
    int status = driver_launch(call);

    if (!ready || status || cuda->cuEventRecord(timing->end, call->stream))
        timing->end = NULL;
    return status;
}

static void finish_snapshot(const Kernel *kernel, const Call *call, Reach *reach, Series *series, const Timing *timing)
{
    float ms = 0;

    if (!driver_await(call->stream)) {
        series->tally->unsaved = REASON_BUSY;
        return;
    }
    if (timing->end)
        driver()->cuEventElapsedTime(&ms, timing->start, timing->end);
    uint64_t ns = (uint64_t)(ms * 1e6) + 1;
    if (ns > series->saved_ns && snapshot_end(kernel, call, reach, series->tally))
        series->saved_ns = ns;
}

static int launch_watched(const Kernel *kernel, const Call *call, Series *series, bool saves, bool is_first)
{
    const struct Recording *recording = kernel->recording;
    Timing timing = {.tally = series->tally, .context = kernel->context, .is_first = is_first};
    int mode = driver_relax();
    Reach *reach = saves ? snapshot_begin(kernel, call, (const char *)(recording->answer + 1), recording->name_count,
                                          series->tally)
                         : NULL;
    int status = launch_timed(call, &timing);

    if (reach && !status)
        finish_snapshot(kernel, call, reach, series, &timing);
    else if (reach)
        series->tally->unsaved = REASON_NOT_SAVED;
    if (timing.end)
        keep_timing(timing);
    reach_free(reach);
    collect_timings();
    driver_restore(mode);
    return status;
}

int record_launch(Kernel *kernel, const Call *call)
{
    Tally *tally = NULL;
    Series *series = NULL;
    bool saves = false, is_timed = false, is_first = false;

    if (kernel->recording) {
        pthread_mutex_lock(&kernel->lock);
        series = find_series(kernel, &call->shape);
        watch_arguments(kernel, call, series);
        tally = series->tally;
        is_first = !series->launches;
        saves = earns_snapshot(kernel->recording, series, call);
        is_timed = series->launches++ >= series->next_timed && !record_is_skipped(kernel);
        if (is_timed)
            series->next_timed = series->launches + series->launches / TIMING_GROWTH;
        pthread_mutex_unlock(&kernel->lock);
    } else {
        tally = record_note(kernel, call);
    }
    (saves ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&gate);
    int status = saves || is_timed ? launch_watched(kernel, call, series, saves, is_first) : driver_launch(call);
    pthread_rwlock_unlock(&gate);
    if (!status)
        tally_count(tally, REASON_NONE);
    return status;
}
