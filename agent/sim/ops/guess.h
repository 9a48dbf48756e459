/* Finds the plain loads that are meant to overlap other threads' writes, because a stale value does no harm.
 *
 * Such a load is a guess. Its value is only compared, and the write that it leads to settles the matter: the first
 * try of a compare-and-swap loop, `if (v > *best) atomicMax(best, v)`, or `if (!*seen) *seen = 1`. */
#ifndef AGENT_SIM_OPS_GUESS_H
#define AGENT_SIM_OPS_GUESS_H

#include "agent/sim/ops/decoder.h"

/* For the current routine, whose flow must be known. */
const Guesses *guess_analyse(const Decoder *d);

/* For the current instruction: `tolerates` and `is_data`, or `write_kind` and `is_signal`. */
void guess_describe_load(const Decoder *d, MemoryUse *use);
void guess_describe_write(const Decoder *d, MemoryUse *use);

#endif
