/* The work of Hopper's copy engine. */
#ifndef AGENT_SIM_OPS_BULK_H
#define AGENT_SIM_OPS_BULK_H

#include "agent/sim/ops/decoder.h"

/* cp.async.bulk and cp.reduce.async.bulk, with or without a tensor. */
void bulk_decode(Decoder *d);

/* st.async and red.async. */
void bulk_decode_value(Decoder *d);

#endif
