/* Plays the sampled blocks through a model of one multiprocessor, cycle by cycle. */
#ifndef AGENT_SIM_MODEL_REPLAY_H
#define AGENT_SIM_MODEL_REPLAY_H

#include "agent/sim/model/queues.h"

typedef struct {
    double cycles;
    double busy[BUSY_COUNT]; /* as fractions of that time */
    double scale;            /* from what was played to the whole launch */
} Replayed;

/* Adds to each step's `waited`. */
Replayed model_replay(const Workload *workload, const TimedStretch *stretches);

#endif
