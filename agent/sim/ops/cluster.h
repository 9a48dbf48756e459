/* The instructions of clusters: their barrier, the addresses of other blocks' shared memory, and their registers. */
#ifndef AGENT_SIM_OPS_CLUSTER_H
#define AGENT_SIM_OPS_CLUSTER_H

#include "agent/sim/ops/decoder.h"

void cluster_decode_barrier(Decoder *d);

/* mapa and getctarank. */
void cluster_decode_address(Decoder *d);

/* False if no register of a cluster has this name. */
bool cluster_decode_register(Decoder *d, const char *name, SimValue *value);

/* Call them before and after the active lanes' threads end. */
void cluster_prepare_exit(Warp *warp);
void cluster_note_exit(Warp *warp);

#endif
