/* An agent: pulls jobs from its coordinator, has workers build and run them, and sends back the results. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "agent/config.h"

/* Returns when it is told to stop, has been idle for long enough, or cannot go on. */
bool agent_run(const AgentConfig *config, Error *err);

#endif
