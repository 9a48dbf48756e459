/* The simulator as a Device. Its memory is the worker's own. */
#ifndef AGENT_RUN_SIM_DEVICE_H
#define AGENT_RUN_SIM_DEVICE_H

#include "agent/run/device.h"

Device *sim_device_new(void);

#endif
