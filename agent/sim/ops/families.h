/* The decoders of the instruction families, and the table that picks one. */
#ifndef AGENT_SIM_OPS_FAMILIES_H
#define AGENT_SIM_OPS_FAMILIES_H

#include "agent/sim/ops/decoder.h"

/* Decodes the current instruction, or refuses it. */
void families_decode(Decoder *d);

void integer_decode(Decoder *d);
void carry_decode(Decoder *d);
void bitwise_decode(Decoder *d);
void float_decode(Decoder *d);
void half_decode(Decoder *d);
void compare_decode(Decoder *d);
void select_decode(Decoder *d);
void convert_decode(Decoder *d);
void video_decode(Decoder *d);
void move_decode(Decoder *d);
void address_decode(Decoder *d);
void load_decode(Decoder *d);
void store_decode(Decoder *d);
void atomic_decode(Decoder *d);
void fence_decode(Decoder *d);
void copy_decode(Decoder *d);
void mbarrier_decode(Decoder *d);
void mma_decode(Decoder *d);
void wmma_decode(Decoder *d);
void wgmma_decode(Decoder *d);
void ldmatrix_decode(Decoder *d);
void dependency_decode(Decoder *d);
void texture_decode(Decoder *d);

#endif
