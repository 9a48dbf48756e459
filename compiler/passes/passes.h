/* The optimisations, one for each row of PASSES. Each leaves at least one remark. */
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/context/assume.h"

#define X(number, id, run, ...) void run(PassContext *ctx);
PASSES(X)
#undef X

#endif
