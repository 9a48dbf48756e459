/* How ops move the lanes of a warp between its groups. */
#ifndef AGENT_SIM_WARP_H
#define AGENT_SIM_WARP_H

#include "agent/sim/machine.h"

/* Sets lanes aside to go on at `pc`. The op that calls it must end with no active lanes or a warp_jump. */
void warp_park(Warp *warp, const Op *pc, Frame *frame, Mask lanes);

/* Sends the active lanes from `op` to op number `target`. */
void warp_jump(Warp *warp, const Op *op, uint32_t target);

/* The active lanes go on after `op` once their bits in `waiting` are cleared. */
void warp_wait(Warp *warp, const Op *op);

/* Counts a backward jump or a call towards the end of the warp's turn. */
void warp_count_loop(Warp *warp);

/* Ends the active lanes' threads. */
void warp_exit(Warp *warp);

/* The handlers that test an op's guard, for ops within a run and for those that end one. */
extern const VectorHandler warp_run_guarded, warp_end_guarded;

#endif
