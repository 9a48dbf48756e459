/* Atomics that meet take turns: in L2 those on one line, and in shared memory those that are loops. */
#ifndef AGENT_SIM_MODEL_ATOMICS_H
#define AGENT_SIM_MODEL_ATOMICS_H

#include "agent/sim/model/traffic.h"

typedef struct Atomics Atomics;

Atomics *atomics_new(void);
void atomics_free(Atomics *atomics);

void atomics_begin_cluster(Atomics *atomics);
void atomics_note(Atomics *atomics, const Warp *warp, const Op *op, const Access *access, Demand *demand);

/* Gives the busiest line's atomics, in a launch of so many clusters, to the demand that makes most of them. */
void atomics_settle(const Atomics *atomics, const DeviceFile *device, uint64_t clusters);

#endif
