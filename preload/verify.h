/* `kfarm exec --verify`: runs a winner on copies of the memory, and the original on the program's own. So nothing has
 * to be put back, which would undo what other streams did meanwhile. */
#ifndef PRELOAD_VERIFY_H
#define PRELOAD_VERIFY_H

#include "preload/kernels.h"

typedef enum { SAME, DIFFERENT, NOT_COMPARED } Agreement;

/* Gives the status of the original's launch. */
int verify_launch(const PlanWinner *winner, const Kernel *kernel, const Call *call, Agreement *agreement);

#endif
