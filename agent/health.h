/* Sets a GPU aside when it fails or is busy, and brings it back. Its jobs return to the coordinator meanwhile.
 * The GPUs that did not answer at all are looked for again too. */
#ifndef AGENT_HEALTH_H
#define AGENT_HEALTH_H

#include "agent/state.h"

void health_set_aside(Agent *agent, Lane *lane, const char *problem, bool is_busy);

/* Whether its GPU is aside, and has rested long enough for another worker to try it. */
bool health_is_due(const Lane *lane);

/* A worker has got the known-good kernel right on it. */
void health_restore(Agent *agent, Lane *lane);

/* While some GPU does not answer, lists them anew now and then. True if the offer may have gained one. */
bool health_look_for_gpus(Agent *agent);

#endif
