/* Branches, calls and the ends of threads. */
#ifndef AGENT_SIM_OPS_CONTROL_H
#define AGENT_SIM_OPS_CONTROL_H

#include "agent/sim/ops/decoder.h"

/* The `targets` of a branch are left as numbers of basic blocks. */
void control_decode(Decoder *d);

/* The ops that no instruction stands for: a function's start, the end of its body, and the end of a basic block. */
void control_decode_prologue(Decoder *d);
void control_decode_return(Decoder *d);
void control_decode_fall_through(Decoder *d);

#endif
