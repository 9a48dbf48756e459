/* Ways in which outputs may agree and still prove little. Each draws a warning. */
#ifndef AGENT_RUN_DOUBTS_H
#define AGENT_RUN_DOUBTS_H

#include "agent/run/slots.h"

/* For a yardstick that has been launched: NaN equals NaN, so any variant that gives those passes. */
void doubt_not_finite(Device *device, Slots slots, const char *yardstick, json_t *outcome);

/* An output with no fill starts as zeros, so a variant that fails to write the yardstick's zeros passes. Where there
 * are many such, this launches once more, on outputs that start otherwise, and counts what was written. */
void doubt_unwritten(Device *device, Stock *stock, const Order *order, Slots slots, ReadyCalls calls, json_t *outcome);

#endif
