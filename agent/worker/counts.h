/* What a GPU's worker adds to a time on request: the hardware's counters. */
#ifndef AGENT_WORKER_COUNTS_H
#define AGENT_WORKER_COUNTS_H

#include "agent/worker/errand.h"

/* Launches the variant again under Nsight Compute, and sets the outcome's counters.hardware or warns why not. */
void counts_add_hardware(Arena *arena, const Errand *timed, json_t *outcome);

#endif
