/* Runs one variant on a device: sets its buffers, launches it, checks its outputs and times it. */
#ifndef AGENT_RUN_RUNNER_H
#define AGENT_RUN_RUNNER_H

#include "agent/run/stock.h"

void runner_run(Device *device, Stock *stock, const Order *order, const Text *code, json_t *outcome);

#endif
