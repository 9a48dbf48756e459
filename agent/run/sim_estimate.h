/* Gives a result on the simulator its estimated time at the `gpu` sizes. */
#ifndef AGENT_RUN_SIM_ESTIMATE_H
#define AGENT_RUN_SIM_ESTIMATE_H

#include "agent/run/order.h"
#include "agent/sim/sim.h"

/* Uses `sim`, which has the variant's module freshly loaded. Where there can be no estimate, adds a remark instead. */
void sim_estimate_order(Sim *sim, const Order *order, json_t *outcome);

#endif
