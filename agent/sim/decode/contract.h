/* Contraction: ptxas fuses a mul into the adds that use it, unless either names a rounding mode. */
#ifndef AGENT_SIM_DECODE_CONTRACT_H
#define AGENT_SIM_DECODE_CONTRACT_H

#include "agent/sim/ops/decoder.h"

/* The choices that ptxas would make in the current routine; NULL with contraction off. */
Fusion *contract_find(Decoder *d);

/* Decodes the current instruction if it is a fused add. For a fused mul it saves the factors, and returns false. */
bool contract_decode(Decoder *d);

#endif
