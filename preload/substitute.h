/* `kfarm exec`: launches a plan's winner in place of the program's kernel, where its guards hold. */
#ifndef PRELOAD_SUBSTITUTE_H
#define PRELOAD_SUBSTITUTE_H

#include "preload/kernels.h"

/* Finds a new kernel's winners. Gives why it has none. */
Reason substitute_prepare(Kernel *kernel);

int substitute_launch(Kernel *kernel, const Call *call);

/* For a graph's node: fills `replaced`, or gives why not. */
Reason substitute_node(Kernel *kernel, const Call *call, Call *replaced);

/* After the program has unloaded code: unloads the current context's winners for it. */
void substitute_sweep(void);

#endif
