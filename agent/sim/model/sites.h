/* What each PTX instruction costs in a whole launch. */
#ifndef AGENT_SIM_MODEL_SITES_H
#define AGENT_SIM_MODEL_SITES_H

#include "agent/sim/model/estimate.h"
#include "agent/sim/model/replay.h"

/* Call it after the replay. `blocks` are those of the launch. */
Sites sites_list(Arena *arena, const Workload *workload, const TimedStretch *stretches, const Replayed *replayed,
                 uint64_t blocks);

#endif
