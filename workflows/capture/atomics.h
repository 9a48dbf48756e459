/* The atomics whose order may change what a kernel gives. */
#ifndef WORKFLOWS_CAPTURE_ATOMICS_H
#define WORKFLOWS_CAPTURE_ATOMICS_H

#include "common/data/dtype.h"
#include "common/data/passes.h"
#include "compiler/ptx/ptx.h"

typedef struct {
    unsigned float_types; /* a bit for each DType in which it adds */
    bool give_results;    /* a thread may learn what was there before, or leave its own value in place of that */
} Atomics;

/* Of all the module's functions. */
Atomics atomics_find(const PtxModule *module);

/* Whether it is an atomic sum of floats. */
bool atomics_adds_floats(const PtxForm *form);

/* Whether the pass gives a thread's work to another thread or block. That may change the order of a sum even where the
 * GPU always took the same one, as among the lanes of a warp. */
bool atomics_are_reordered_by(PassId pass);

#endif
