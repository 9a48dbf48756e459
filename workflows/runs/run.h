/* A run of every variant of some suites, from the request to the results. */
#ifndef WORKFLOWS_RUNS_RUN_H
#define WORKFLOWS_RUNS_RUN_H

#include "workflows/runs/client.h"

/* Gives the ended run, as follow.h does, with its verdict. */
json_t *run_suites(const RunRequest *request, Error *err);

/* The same through a client that is open already. */
json_t *run_through(Client *client, const RunRequest *request, Error *err);

/* Starts the run on a farm and leaves it going. Gives its id, or 0. `summary` is as for targets_choose. */
int64_t run_detach(const RunRequest *request, const char **summary, Error *err);

/* Follows the run with this id, label or commit to its end. */
json_t *run_attach(Place place, const char *name, Watcher *watcher, Error *err);

/* The steps between submit_prepare and following: settles the targets, validates, and submits. Gives the id, or 0. */
int64_t run_submit(Client *client, const RunRequest *request, Plan *plan, const char **summary, Error *err);

#endif
