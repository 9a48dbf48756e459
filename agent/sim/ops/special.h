/* The special registers, and the passing of time. */
#ifndef AGENT_SIM_OPS_SPECIAL_H
#define AGENT_SIM_OPS_SPECIAL_H

#include "agent/sim/ops/decoder.h"

/* Reads the register into a temporary. */
SimValue special_decode_read(Decoder *d, const PtxOperand *operand, PtxType type);

void special_decode_sleep(Decoder *d);

#endif
