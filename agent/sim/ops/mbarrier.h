/* What asynchronous copies need of mbarriers. */
#ifndef AGENT_SIM_OPS_MBARRIER_H
#define AGENT_SIM_OPS_MBARRIER_H

#include "agent/sim/ops/decoder.h"

/* An op that applies `action`, a modifier of mbarrier, to the object at `address`. MOD_ASYNC is an arrival that the
 * object was not told to expect. */
Op *mbarrier_decode_action(Decoder *d, PtxModifier action, const PtxOperand *address, PtxSpace space, SimValue amount);

#endif
