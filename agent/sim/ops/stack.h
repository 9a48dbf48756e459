/* The layout of a routine's stack frame, and of a kernel's parameters. */
#ifndef AGENT_SIM_OPS_STACK_H
#define AGENT_SIM_OPS_STACK_H

#include "agent/sim/ops/decoder.h"

/* Each register that a call passes or receives goes through this many bytes of `spare_stack`. */
enum { REGISTER_SLOT_BYTES = 8 };

/* Places the current routine's variables. Fails if a GPU would not have room for them either. */
bool sim_lay_out_stack(Decoder *d, Error *err);

#endif
