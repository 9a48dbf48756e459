/* Starts agents through Slurm while work waits that they could do. They leave by themselves when idle.
 * Its commands run beside the coordinator's loop, one at a time, since squeue can take many seconds. */
#ifndef COORDINATOR_SLURM_SLURM_H
#define COORDINATOR_SLURM_SLURM_H

#include "coordinator/state.h"

/* Writes the job script and the agents' join file under DIR/slurm, which the nodes must see. */
Slurm *slurm_new(Coordinator *coordinator, Error *err);
void slurm_free(Slurm *slurm);

void slurm_advance(Slurm *slurm, const Coordinator *coordinator);

/* For `status`: the allocations, the last problem, and what its agents will offer. */
json_t *slurm_describe(const Slurm *slurm, double now);

#endif
