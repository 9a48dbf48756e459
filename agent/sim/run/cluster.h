/* Running the blocks of one cluster together. A SimCluster is made once and started for each cluster that it serves. */
#ifndef AGENT_SIM_RUN_CLUSTER_H
#define AGENT_SIM_RUN_CLUSTER_H

#include "agent/sim/run/turn.h"

/* Its blocks leave through `escape`, with `report` filled. */
SimCluster *sim_cluster_new(SimRun *launch, SimReport *report, jmp_buf *escape);
void sim_cluster_free(SimCluster *cluster);
void sim_cluster_start(SimCluster *cluster, uint64_t number);

/* What a round in which each warp had a turn came to. */
typedef struct {
    Pause pause;
    bool signalled, gives_way; /* as in a SimBlock */
} Round;

/* Leaves through sim_stop on a fault, which a deadlock is. */
Round sim_cluster_run(SimCluster *cluster);
bool sim_cluster_is_live(const SimCluster *cluster);

#endif
