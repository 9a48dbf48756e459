/* What asynchronous copies need of mbarriers. */
#ifndef AGENT_SIM_OPS_MBARRIER_H
#define AGENT_SIM_OPS_MBARRIER_H

#include "agent/sim/ops/decoder.h"

/* An op that applies `action`, a modifier of mbarrier, to the object at `address`. MOD_ASYNC is an arrival that the
 * object was not told to expect. */
Op *mbarrier_decode_action(Decoder *d, PtxModifier action, const PtxOperand *address, PtxSpace space, SimValue amount);

typedef struct {
    SimBlock *block;
    uint32_t position;
} Mbarrier;

/* The object at a shared address, which will count a copy that this lane starts. Faults if there is none. */
Mbarrier mbarrier_begin_copy(Warp *warp, const Op *op, unsigned lane, uint32_t address);

/* For a cluster whose threads keep trying mbarriers that nothing will complete. */
_Noreturn void mbarrier_report_deadlock(const SimCluster *cluster);

#endif
