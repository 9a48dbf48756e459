/* Where a launch has been in global memory, for check/overlap.h. */
#ifndef AGENT_SIM_TRAIL_H
#define AGENT_SIM_TRAIL_H

#include "agent/sim/module.h"

#include <stdatomic.h>

/* For one byte: the last ops to access it, each as its index plus one. */
typedef struct {
    _Atomic uint32_t write, late_read;
} TrailMark;

struct Trail {
    const Program *program;
    size_t regions;
    TrailMark **marks; /* by region; NULL for those that are not global */
};

Trail *trail_new(const Sim *sim, const Program *program);
void trail_free(Trail *trail);

#endif
