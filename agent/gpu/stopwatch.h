/* Takes readings of a variant. A reading is the time between two events around one launch, with the buffers restored
 * and the cache flushed before the first. For a variant of several launches it is the sum of its stretches: the runs
 * of launches with nothing untimed between them.
 * Launches are queued behind a kernel that holds the stream, so the GPU never waits for the host inside a reading. */
#ifndef AGENT_GPU_STOPWATCH_H
#define AGENT_GPU_STOPWATCH_H

#include "agent/gpu/state.h"

typedef struct {
    Gpu *gpu;
    ReadyCalls calls;
    Restores restores;
    json_t *outcome;
    double spent_us;        /* of the GPU's time on readings, with what lies between them */
    unsigned retakes;       /* times that readings were dropped because the GPU was throttled */
    const char *throttling; /* why it was throttled during readings that had to be kept; or NULL */
    NvmlClocks throttled_clocks;
} Stopwatch;

bool stopwatch_read(Stopwatch *watch, unsigned count, double *readings_us);

/* Launches the variant so many times, untimed. */
bool stopwatch_warm_up(Stopwatch *watch, unsigned count);

#endif
