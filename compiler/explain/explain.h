/* What --explain adds to the passes' remarks. */
#ifndef COMPILER_EXPLAIN_EXPLAIN_H
#define COMPILER_EXPLAIN_EXPLAIN_H

#include "compiler/context/context.h"

/* Remarks on the peak of register pressure, and on the arrays that are still in local memory. */
void explain_kernel(PassContext *ctx);

#endif
