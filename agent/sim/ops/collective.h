/* Operations among the lanes of a warp: shuffles, votes, matches, reductions and __syncwarp. */
#ifndef AGENT_SIM_OPS_COLLECTIVE_H
#define AGENT_SIM_OPS_COLLECTIVE_H

#include "agent/sim/ops/decoder.h"

void collective_decode(Decoder *d);

/* An op at which all the warp's live lanes meet. With `orders`, it orders their memory accesses too. */
void collective_decode_meeting(Decoder *d, bool orders);

/* An op that fetches what the last operation left for its lanes. `second` may be NULL. */
void collective_decode_results(Decoder *d, SimValue first, const SimValue *second);

/* Leaves a result for that op to fetch. */
void collective_deliver(Warp *warp, Mask lanes, uint32_t result);

/* Completes each operation that has all its live members. */
void collective_settle(Warp *warp);

/* Faults if any lane waits for others of its warp. */
void collective_report_waiting(Warp *warp);

#endif
