/* A result's rates: its work divided by its time, beside what the device can do at most. */
#ifndef AGENT_RUN_RATES_H
#define AGENT_RUN_RATES_H

#include "common/data/launch.h"

typedef struct {
    unsigned sm, sm_count;
    double cycles_per_ns, bytes_per_ns;
} Peak;

/* Sets the outcome's "rates", if it has a time and any of its work is known. What the launch does not state is taken
 * from the "bytes" and "flops" of `counted`, which may be NULL. */
void rates_add(const Launch *launch, const json_t *counted, const Peak *peak, const char *ptx, json_t *outcome);

#endif
