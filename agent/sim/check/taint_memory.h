/* Carries undefined bits between registers and memory. */
#ifndef AGENT_SIM_CHECK_TAINT_MEMORY_H
#define AGENT_SIM_CHECK_TAINT_MEMORY_H

#include "agent/sim/access.h"

void taint_load(Warp *warp, const Op *op, const Access *access);

/* These fault if undefined bits go to global memory, unless the buffer's layout takes them for padding. */
void taint_store(Warp *warp, const Op *op, const Access *access);
void taint_atomic(Warp *warp, const Op *op, const Access *access);

/* Makes what these lanes store in shared memory undefined. */
void taint_spoil(Warp *warp, const Access *access, Mask lanes, SimOrigin origin);

#endif
