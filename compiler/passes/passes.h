/* The optimisations. Each leaves at least one remark. */
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/context/context.h"

void pass_specialize(Job *job);
void pass_forward_shared(Job *job);
void pass_scalarize_local(Job *job);
void pass_overlay_shared(Job *job);
void pass_local_to_shared(Job *job);
void pass_sink_constants(Job *job);
void pass_spill_to_shared(Job *job);

/* explain.c: remarks on the peak of register pressure, and on the arrays that are still in local memory. */
void explain_kernel(Job *job);

/* prepare.c: what every imported function needs before anything is moved. */
void prepare_function(Function *fn, bool contract);

#endif
