/* A guess at how often each block runs for one run of the kernel. */
#ifndef COMPILER_ANALYSIS_FREQUENCY_H
#define COMPILER_ANALYSIS_FREQUENCY_H

#include "compiler/analysis/ranges.h"

/* By block id: the product of the enclosing loops' trips. Branches do not lower it, because a warp pays for a
 * conditional or predicated instruction when any one of its threads needs it. */
double *frequency_of(Arena *arena, const IrFunction *fn, const Ranges *ranges);

#endif
