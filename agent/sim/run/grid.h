/* Running all the blocks of a launch. */
#ifndef AGENT_SIM_RUN_GRID_H
#define AGENT_SIM_RUN_GRID_H

#include "agent/sim/machine.h"

/* With a watcher, runs only the blocks that it asks for. The report is that of the lowest block that failed. */
void sim_run_grid(SimRun *launch, SimReport *report);

/* The decoded kernel, if the launch is one that a GPU would accept. */
const Program *sim_prepare(Sim *sim, const SimLaunch *request, Error *err);

/* The launch's, or else the kernel's; zero if neither has one. */
Dim3 sim_cluster_shape(const Program *program, const SimLaunch *request);

/* sim_launch, watched by `watcher` unless that is NULL. */
void sim_launch_watched(Sim *sim, const SimLaunch *request, Watcher *watcher, SimReport *report);

#endif
