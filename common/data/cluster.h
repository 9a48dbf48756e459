/* A cluster is a group of blocks that run at once and can reach each other's shared memory. */
#ifndef COMMON_DATA_CLUSTER_H
#define COMMON_DATA_CLUSTER_H

#include "common/base/error.h"
#include "common/data/dim3.h"

/* A kernel must opt in to more than the portable size. */
enum { FIRST_SM_WITH_CLUSTERS = 90, PORTABLE_CLUSTER_BLOCKS = 8, MAX_CLUSTER_BLOCKS = 16 };

/* Whether a driver would launch this grid. `given` is the launch's cluster and `required` the kernel's; either may be
 * zero. */
bool cluster_check(Dim3 given, Dim3 required, Dim3 grid, unsigned sm, Error *err);

#endif
