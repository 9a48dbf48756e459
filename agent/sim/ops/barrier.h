/* The 16 barriers of a block. */
#ifndef AGENT_SIM_OPS_BARRIER_H
#define AGENT_SIM_OPS_BARRIER_H

#include "agent/sim/ops/decoder.h"

void barrier_decode(Decoder *d);
void barrier_reset_all(SimBlock *block);

/* Threads that have ended are no longer waited for. */
void barrier_note_exit(Warp *warp);

/* For a block whose live threads all wait. */
_Noreturn void barrier_report_deadlock(SimBlock *block);

#endif
