/* Compares a whole output on a device with what it should hold, by the argument's `check`. */
#ifndef AGENT_RUN_COMPARE_H
#define AGENT_RUN_COMPARE_H

#include "agent/run/device.h"

typedef struct {
    Text text; /* a line for each output or field that differs */
    bool has_near_miss;
} Complaint;

/* `want` holds elements of `want_type`, or structs. Only under CHECK_SUM may they differ from `arg`'s in type or count.
 * Of a struct, the fields that are outputs are compared. */
void compare_output(Device *device, const Arg *arg, Memory got, Memory want, DType want_type, Complaint *complaint);
/* Quick, as it all happens on the device. It may give false for outputs that compare_output would accept. */
bool compare_surely_matches(Device *device, const Arg *arg, Memory got, Memory want);

#endif
