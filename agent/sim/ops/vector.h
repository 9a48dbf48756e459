/* Vector code for the common instructions. It gives the same bits as their lane-by-lane definitions. */
#ifndef AGENT_SIM_OPS_VECTOR_H
#define AGENT_SIM_OPS_VECTOR_H

#include "agent/sim/machine.h"

/* The handler for an instruction of this spelling whose registers are as wide as its types; NULL if there is none. */
const VectorHandler *vector_find(const char *spelling);

#endif
