/* The functions that the CUDA driver supplies to a kernel: printf and the failure of an assert. */
#ifndef AGENT_SIM_OPS_RUNTIME_H
#define AGENT_SIM_OPS_RUNTIME_H

#include "agent/sim/machine.h"

/* The handler for a call of a function with no body; NULL if it is none of these. */
Handler runtime_find(const SimCall *call);

#endif
