/* An outcome is the JSON object in which a worker reports on one step; its fields become a result's.
 * Some are for the agent alone: "crashed" (try again in a new worker), "retire" (this worker is spent),
 * and "unstable" (why a yardstick's outputs cannot be trusted). */
#ifndef AGENT_RUN_OUTCOME_H
#define AGENT_RUN_OUTCOME_H

#include "common/base/json.h"
#include "common/data/status.h"

/* Sets the status and the message. Gives false, for `return outcome_set(...)` on a failure. */
bool outcome_set(json_t *outcome, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* `line` is 0 if it is unknown. */
void outcome_set_fault(json_t *outcome, FaultKind kind, unsigned line);
void outcome_warn(json_t *outcome, const char *format, ...) __attribute__((format(printf, 2, 3)));
void outcome_remark(json_t *outcome, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* STATUS_PASS until one is set. */
Status outcome_status(const json_t *outcome);

#endif
