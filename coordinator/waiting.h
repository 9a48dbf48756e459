/* Queues that no connected agent can serve: why, and for how much longer they wait. */
#ifndef COORDINATOR_WAITING_H
#define COORDINATOR_WAITING_H

#include "coordinator/state.h"

/* Gives the queue up once it has waited long enough. */
void waiting_watch(Coordinator *coordinator, Queue *queue);

/* What the queue needs, and what is wrong with the GPUs that would do. */
void waiting_describe(const Coordinator *coordinator, const Queue *queue, Text *text);

/* Until it is given up; NaN while some agent can serve it. */
double waiting_seconds_left(const Coordinator *coordinator, const Queue *queue);

#endif
