/* What a GPU's worker adds to a time: the launch's work, for its rates, and on request the hardware's counters. */
#ifndef AGENT_WORKER_COUNTS_H
#define AGENT_WORKER_COUNTS_H

#include "agent/worker/errand.h"

/* The simulator's last count. A zeroed one is empty. */
typedef struct {
    Hash key;
    json_t *counted;
} WorkCount;

/* {"bytes", "flops"}, or NULL where they are not needed or cannot be had. `last` owns it. Variants of one kernel on the
 * same arguments share the count of the first. */
const json_t *counts_of_work(Arena *arena, const Errand *timed, WorkCount *last);

/* Launches the variant again under Nsight Compute, and sets the outcome's counters.hardware or warns why not. */
void counts_add_hardware(Arena *arena, const Errand *timed, json_t *outcome);

#endif
