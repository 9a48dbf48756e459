/* Gets built tasks launched. A job stays in one lane, so its times come from one GPU. The yardstick goes first,
 * then the baseline for its time, then the rest as their builds arrive. */
#ifndef AGENT_LANES_H
#define AGENT_LANES_H

#include "agent/state.h"

/* Makes a lane for each GPU, and one on the simulator for each core. */
void lanes_open(Agent *agent);

/* Gives the largest GPU the worker that listed it, which opens it while the first jobs are compiled. */
void lanes_adopt(Agent *agent, Worker *lister);

/* Takes the workers' replies and gives them new work. */
void lanes_advance(Agent *agent);

/* Stops whatever is running for the job. */
void lanes_leave(Agent *agent, const Job *job);

#endif
