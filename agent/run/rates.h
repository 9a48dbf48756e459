/* A result's rates: its work divided by its time, beside what the device can do at most. */
#ifndef AGENT_RUN_RATES_H
#define AGENT_RUN_RATES_H

#include "common/data/launch.h"

typedef struct {
    unsigned sm, sm_count;
    double cycles_per_ns, bytes_per_ns;
} Peak;

/* Gives an outcome that has a time its "rates", with the peaks and the work that the launch states. */
void rates_begin(const Launch *launch, const Peak *peak, const char *ptx, json_t *outcome);

/* Takes the rest of the work from the "bytes" and "flops" of `counted`, which may be NULL, and divides. Rates of which
 * no work is known are removed. */
void rates_complete(const json_t *counted, json_t *outcome);

#endif
