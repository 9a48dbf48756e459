/* The optimisations. Each leaves at least one remark. */
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/context/context.h"

void pass_specialize(PassContext *ctx);
void pass_forward_shared(PassContext *ctx);
void pass_scalarize_local(PassContext *ctx);
void pass_overlay_shared(PassContext *ctx);
void pass_local_to_shared(PassContext *ctx);
void pass_sink_constants(PassContext *ctx);
void pass_spill_to_shared(PassContext *ctx);

/* explain.c: remarks on the peak of register pressure, and on the arrays that are still in local memory. */
void explain_kernel(PassContext *ctx);

#endif
