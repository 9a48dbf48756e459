/* Plays the sampled blocks through a model of one multiprocessor, cycle by cycle. */
#ifndef AGENT_SIM_MODEL_REPLAY_H
#define AGENT_SIM_MODEL_REPLAY_H

#include "agent/sim/model/profile.h"
#include "common/data/device.h"

/* What can be busy: each SimUnit, with the issue slots in place of UNIT_ANY, and then these. */
enum { BUSY_ISSUE = UNIT_ANY, BUSY_L2 = UNIT_COUNT, BUSY_DRAM, BUSY_COUNT };

typedef struct {
    const DeviceFile *device;
    const Profile *profile;
    const Demand *demands;
    unsigned warps;    /* of a block */
    unsigned resident; /* blocks at a time */
    uint64_t blocks;   /* that the multiprocessor runs in all */
    unsigned sharers;  /* multiprocessors at work, which share L2 and DRAM */
    double spill_miss_rate;
} Workload;

typedef struct {
    double cycles;
    double busy[BUSY_COUNT]; /* as fractions of that time */
} Replayed;

Replayed model_replay(const Workload *workload);

#endif
