/* A coordinator: keeps the queue and the results, leases jobs to agents, and answers the API. */
#ifndef COORDINATOR_COORDINATOR_H
#define COORDINATOR_COORDINATOR_H

#include "common/base/text.h"
#include "coordinator/config.h"

typedef struct Coordinator Coordinator;

/* The config's strings are borrowed. With no `listen` it serves no run, and only answers the API from the database. */
Coordinator *coordinator_open(const CoordinatorConfig *config, Error *err);
void coordinator_close(Coordinator *coordinator);

/* Waits up to `seconds` for something to happen, and deals with all that has. Fails when a write does;
 * nothing is lost then, and a later turn may succeed. */
bool coordinator_turn(Coordinator *coordinator, double seconds, Error *err);

bool coordinator_has_agents(const Coordinator *coordinator);
bool coordinator_has_runs(const Coordinator *coordinator);

/* The join file for a new agent. */
bool coordinator_invite(Coordinator *coordinator, const char *name, Text *join_file, Error *err);

#endif
