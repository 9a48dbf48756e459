/* Turns what is known of a task into its result, and hands that to the outbox. */
#ifndef AGENT_REPORT_H
#define AGENT_REPORT_H

#include "agent/state.h"
#include "common/data/status.h"

/* Does nothing unless the result is owed. `lane` is NULL if the task was not launched. `outcome` is borrowed. */
void report_outcome(Agent *agent, Task *task, const Lane *lane, json_t *outcome);

/* The task cannot be launched, for this reason. */
void report_failure(Agent *agent, Task *task, Status status, const char *message);

/* The same, where the suite is at fault: a probe then rejects the whole run. */
void report_bad_suite(Agent *agent, Task *task, Status status, const char *message);

/* For the entry "*": the kernels that its source has. */
void report_kernels(Agent *agent, Task *task);

#endif
