/* Settles --on, --arch, --toolchain and --sizes against what the agents have. */
#ifndef WORKFLOWS_RUNS_TARGETS_H
#define WORKFLOWS_RUNS_TARGETS_H

#include "agent/config.h"
#include "plan/suite/plan.h"
#include "workflows/runs/client.h"

/* Fills plan->targets and plan->sizes. `summary` says what was taken: "on the simulator as sm_90, with cuda-13.0.88".
 */
bool targets_choose(Client *client, const RunRequest *request, Plan *plan, const char **summary, Error *err);

#endif
