/* PTX's floating-point types and modifiers, by way of double. */
#ifndef AGENT_SIM_OPS_FORMAT_H
#define AGENT_SIM_OPS_FORMAT_H

#include "agent/sim/program.h"
#include "common/data/float_format.h"

/* For a pair, the format of each element. NULL for f64 and for what is not a float. */
const FloatFormat *format_of(PtxType type);

/* `rounding` is MOD_RN, MOD_RNA, MOD_RZ, MOD_RM or MOD_RP. With `finite`, nothing becomes or stays an infinity. */
uint32_t format_round(const FloatFormat *format, double value, PtxModifier rounding, bool finite);

/* a + b with its last bit set if it is inexact, so that rounding it to a narrower format rounds only once. */
double format_sticky_sum(double a, double b);

/* min and max: a NaN loses to any number, and -0 is below +0. */
double format_extreme(double a, double b, bool greatest);

/* .sat: into [0, 1], a NaN to 0. */
double format_saturate(double value);

/* A lane's value of any scalar float type, flushed if `flush` and the type is not f64. */
double format_read(PtxType type, uint64_t bits, bool flush);

#endif
