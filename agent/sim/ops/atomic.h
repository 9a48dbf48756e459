/* What reducing copies need of atomics. */
#ifndef AGENT_SIM_OPS_ATOMIC_H
#define AGENT_SIM_OPS_ATOMIC_H

#include "agent/sim/program.h"

/* Whether atomic_combine knows this pair. */
bool atomic_can_combine(PtxType type, PtxModifier mode);

/* Does what `red` would to each element in `size` bytes. */
void atomic_combine(PtxType type, PtxModifier mode, PtxSpace space, uint8_t *cells, const uint8_t *operands,
                    unsigned size);

#endif
