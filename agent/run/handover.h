/* The Python package lets its caller's own code see what a kernel left. It names a folder in $KFARM_HANDOVER, which its
 * private agent inherits. For each outcome's digest the worker makes a folder there, with a file of raw bytes for each
 * argument that changed, named by its position. */
#ifndef AGENT_RUN_HANDOVER_H
#define AGENT_RUN_HANDOVER_H

#include "agent/run/slots.h"

/* After the launch. It replaces the digest by one of all the arguments. Without that variable it does nothing. */
bool handover_outputs(Device *device, const Launch *launch, Slots slots, json_t *outcome);

#endif
