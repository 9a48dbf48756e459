/* Running all the blocks of a launch. */
#ifndef AGENT_SIM_RUN_GRID_H
#define AGENT_SIM_RUN_GRID_H

#include "agent/sim/machine.h"

/* With a profile, runs only the blocks that it asks for. The report is that of the lowest block that failed. */
void sim_run_grid(Launch *launch, SimReport *report);

/* The decoded kernel, if the launch is one that a GPU would accept. */
const Program *sim_prepare(Sim *sim, const SimLaunch *request, Error *err);

/* sim_launch, watched by `profile` unless that is NULL. */
void sim_launch_profiled(Sim *sim, const SimLaunch *request, Profile *profile, SimReport *report);

#endif
