/* Who holds which job, and whose turn is next. */
#ifndef COORDINATOR_LEASES_H
#define COORDINATOR_LEASES_H

#include "common/net/message.h"
#include "coordinator/schedule.h"

/* The queue to serve this agent from, or NULL. A higher priority goes first. Among equals it is the run that has
 * the fewest variants out, so that a small run is not stuck behind a large one. */
Queue *leases_choose(const Schedule *schedule, const Offer *offer);

/* Whether its jobs may be leased now. */
bool leases_are_open(const Queue *queue);

/* Leases the queue's oldest job, and makes the `job` message for it. */
bool leases_grant(Schedule *schedule, Queue *queue, const Session *session, const char *holder, Message *message);

/* For an agent that has come back with a job. Fails if that has ended or gone to somebody else. */
bool leases_reclaim(Schedule *schedule, int64_t job, const Session *session, const char *holder);

/* NULL if the job is not leased. Good until the next change. */
Lease *leases_find(const Schedule *schedule, int64_t job);

/* Puts the job back in its queue. The last lease takes this one's place. */
void leases_release(Schedule *schedule, Lease *lease);

/* These two keep the counts, for schedule.c. */
void leases_add(Schedule *schedule, Lease lease);
void leases_count_task(Schedule *schedule, int64_t job, bool was_last);

#endif
