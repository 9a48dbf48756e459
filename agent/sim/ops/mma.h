/* The tensor cores' product, for mma and wmma.mma. */
#ifndef AGENT_SIM_OPS_MMA_H
#define AGENT_SIM_OPS_MMA_H

#include "agent/sim/ops/fragment.h"

/* For an instruction `d, a, b, c`, given the element types in that order. */
void mma_decode_product(Decoder *d, const PtxType types[4]);

/* Faults unless the whole warp is active. */
void mma_require_warp(Warp *warp, const Op *op);

#endif
