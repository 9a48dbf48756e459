/* The times that an agent has measured for searches, so that a device is not spent on what is known already.
 * They are kept for each run and device, and only for jobs whose options ask for it. */
#ifndef AGENT_TIMINGS_H
#define AGENT_TIMINGS_H

#include "agent/state.h"

/* The time of an earlier variant with the same code under the same launch, or NULL. */
const json_t *timings_find(const Agent *agent, const Lane *lane, const Task *task);

/* The lowest time so far, or 0. */
double timings_fastest(const Agent *agent, const Lane *lane, const Job *job);

/* Keeps the outcome's time or, if it ran well and has none, gives it the one that timings_find knows. */
void timings_share(Agent *agent, const Lane *lane, const Task *task, json_t *outcome);

/* Forgets all if they have grown many. Not while a task is running that will need one. */
void timings_trim(Agent *agent);

#endif
