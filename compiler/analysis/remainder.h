/* The front end turns x % d into x - d * q, with q made by a multiplication and shifts. Intervals lose the link between
 * x and q, and with it the bound on many an array index; this finds it again. */
#ifndef COMPILER_ANALYSIS_REMAINDER_H
#define COMPILER_ANALYSIS_REMAINDER_H

#include "compiler/analysis/ranges.h"

/* `range`, the result of an ADD or SUB, narrowed if the instruction is such a remainder. */
Range remainder_narrow(const Ranges *ranges, const IrInstr *instr, Range range);

#endif
