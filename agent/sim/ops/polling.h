/* Tells a volatile flag from volatile data. */
#ifndef AGENT_SIM_OPS_POLLING_H
#define AGENT_SIM_OPS_POLLING_H

#include "agent/sim/ops/decoder.h"

/* Whether the value that the current instruction loads decides the branch that ends its basic block, with no store
 * between. Such a load is meant to overlap another thread's store, so the race checker treats it as atomic. */
bool polling_decides_branch(const Decoder *d);

#endif
