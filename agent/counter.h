/* Counts a launch's bytes and flops on the simulator, for the rates of a time from a GPU. The count runs in a worker of
 * its own from the moment that the code is built, so no GPU waits for it; only the result does. */
#ifndef AGENT_COUNTER_H
#define AGENT_COUNTER_H

#include "agent/state.h"

/* Takes the task's result, and sends it on once its work is known. */
void counter_send_result(Agent *agent, Task *task, Message result, bool code_is_new);

void counter_advance(Agent *agent);

/* Sends the results that the job holds back, as they are. */
void counter_give_up(Agent *agent, Job *job);

/* Stops what is being counted for the job. */
void counter_leave(Agent *agent, const Job *job);

#endif
