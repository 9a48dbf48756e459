/* What the coordinator does with the answer of a scout (common/data/scout.h). */
#ifndef COORDINATOR_SCOUTS_H
#define COORDINATOR_SCOUTS_H

#include "coordinator/schedule.h"

/* Queues what a scout has found. False if its result is to be stored instead: a failure, or a file with no kernel. */
bool scouts_follow(Schedule *schedule, Run *run, int64_t job, int64_t position, json_t *result);

#endif
