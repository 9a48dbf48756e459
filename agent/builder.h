/* Gets every task built: from the cache, or by a worker on each core, well ahead of the devices.
 * Only the agent writes the cache; workers hand their output back through the channel. */
#ifndef AGENT_BUILDER_H
#define AGENT_BUILDER_H

#include "agent/state.h"

/* Takes the workers' replies and gives them new work. */
void builder_advance(Agent *agent);

/* Stops whatever is being compiled for the job. */
void builder_leave(Agent *agent, const Job *job);

#endif
