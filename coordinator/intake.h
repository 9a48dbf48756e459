/* Takes in an agent's `result` message. A result is stored at most once, only from its job's holder, and together
 * with its code. */
#ifndef COORDINATOR_INTAKE_H
#define COORDINATOR_INTAKE_H

#include "common/net/message.h"
#include "coordinator/schedule.h"

typedef enum {
    INTAKE_STORED,
    INTAKE_NOT_WANTED, /* it is in already, or its run is over */
    INTAKE_NOT_HOLDER,
    INTAKE_NEEDS_CODE,
    INTAKE_MALFORMED,
} Intake;

Intake intake_result(Schedule *schedule, const char *agent, Message *message);

#endif
