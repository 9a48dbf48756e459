/* From the command line to a started run. */
#ifndef CLI_SUBMIT_H
#define CLI_SUBMIT_H

#include "cli/client.h"
#include "coordinator/suite/plan.h"

/* Loads the suites and reads the options that concern the jobs. The caller frees plan->inputs, whatever happens. */
bool submit_prepare(const Options *options, Plan *plan, Error *err);

/* The plan must have been validated. Gives the run's id, or 0. */
int64_t submit_plan(Client *client, const Options *options, const Plan *plan, Error *err);

#endif
