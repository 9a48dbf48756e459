/* A GPU as a Device. A fault or a hang poisons the process: the outcome then says "retire".
 * If the host is at fault and not the kernel, the outcome has "host_error", which says how, and perhaps "host_busy". */
#ifndef AGENT_GPU_GPU_H
#define AGENT_GPU_GPU_H

#include "agent/run/device.h"
#include "agent/run/rates.h"

/* Fails unless a known-good kernel gives the right answer on it. `is_busy` then says if another program is the cause.
 */
Device *gpu_open(const char *uuid, bool *is_busy, Error *err);

/* Why throttling and other processes would go unseen on it; NULL if they are seen. */
const char *gpu_why_unwatched(const Device *device);

/* At the highest clocks that its driver states. */
const Peak *gpu_peak(const Device *device);

#endif
