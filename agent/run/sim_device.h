/* The simulator as a Device. Its memory is the worker's own. */
#ifndef AGENT_RUN_SIM_DEVICE_H
#define AGENT_RUN_SIM_DEVICE_H

#include "agent/run/device.h"
#include "agent/sim/sim.h"

Device *sim_device_new(void);

/* The order's PTX, loaded. */
Sim *sim_device_load(const Order *order, const Text *code, Error *err);

/* Sets the "bytes" and "flops" of the variant's `full` launch. */
bool sim_device_count(const Order *order, const Text *code, json_t *outcome, Error *err);

#endif
