/* A farm for one command: a coordinator in this process and an agent as its child, which speak the same protocol
 * under the same kind of keys as any other, over a socket that has no file. */
#ifndef WORKFLOWS_RUNS_LOCAL_H
#define WORKFLOWS_RUNS_LOCAL_H

#include "coordinator/coordinator.h"
#include "workflows/runs/request.h"

typedef struct LocalFarm LocalFarm;

/* Returns once it has joined. */
LocalFarm *local_start(const RunRequest *request, Error *err);

/* Leaves no process and no file behind. */
void local_stop(LocalFarm *farm);

Coordinator *local_coordinator(const LocalFarm *farm);

/* Serves for `seconds`, or until no run is left. Fails if the database or the agent does. */
bool local_serve(LocalFarm *farm, double seconds, Error *err);

#endif
