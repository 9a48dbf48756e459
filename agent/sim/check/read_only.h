/* ld.global.nc may return stale bytes, so it is a race if the launch writes them at any time. */
#ifndef AGENT_SIM_CHECK_READ_ONLY_H
#define AGENT_SIM_CHECK_READ_ONLY_H

#include "agent/sim/access.h"

ReadOnly *read_only_new(const SimRun *launch);
void read_only_free(ReadOnly *marks);

/* For a write to global memory, or a read of it by ld.global.nc. Faults at whichever of the two comes second. */
void read_only_note(ReadOnly *marks, Warp *warp, const Op *op, const Access *access, bool writes);

#endif
