/* Settles --on, --arch, --toolchain and --sizes against what the agents have. */
#ifndef CLI_TARGETS_H
#define CLI_TARGETS_H

#include "agent/config.h"
#include "cli/client.h"
#include "coordinator/suite/plan.h"

/* Fills plan->targets and plan->sizes. `summary` says what was taken: "on the simulator as sm_90, with cuda-13.0.88".
 */
bool targets_choose(Client *client, const Options *options, DeviceChoice on, Plan *plan, const char **summary,
                    Error *err);

#endif
