/* Tells apart the arrays that nvcc and clang pack into one local variable, the "depot". */
#ifndef AGENT_SIM_OPS_LOCAL_ARRAYS_H
#define AGENT_SIM_OPS_LOCAL_ARRAYS_H

#include "agent/sim/ops/decoder.h"

/* Adds those of the current routine to the program. Its stack must be laid out. */
void local_arrays_find(Decoder *d);

/* Decodes the current instruction if it takes the address of one. */
bool local_arrays_decode(Decoder *d);

#endif
