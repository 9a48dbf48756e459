/* How a command reaches a coordinator's API: over HTTP with --farm, and else in this process. */
#ifndef WORKFLOWS_RUNS_CLIENT_H
#define WORKFLOWS_RUNS_CLIENT_H

#include "workflows/runs/request.h"

typedef struct Client Client;

/* For runs that exist. Without a farm, the database must too. */
Client *client_open(Place place, Error *err);

/* For a new run that needs no agent. */
Client *client_open_or_create(Place place, Error *err);

/* For a new run. Without a farm it starts a local one. */
Client *client_start(const RunRequest *request, Error *err);
void client_close(Client *client);

/* `path` is behind /api/v1/. Each takes its query or body, which may be NULL. Once a farm has answered,
 * a call outlasts its absence. */
json_t *client_get(Client *client, const char *path, json_t *query, Error *err);
json_t *client_post(Client *client, const char *path, json_t *body, Error *err);

/* `paths` is {hash: path on this machine}. */
bool client_send_files(Client *client, int64_t run, json_t *paths, Error *err);

/* Appends a stored source, PTX or cubin. */
bool client_artefact(Client *client, const char *hash, Text *bytes, Error *err);

/* Lets time pass; a local farm works meanwhile. */
bool client_wait(Client *client, double seconds, Error *err);

/* The id of the run with this id, label or commit; 0 on failure. */
int64_t client_find_run(Client *client, const char *name, Error *err);

typedef struct {
    char text[128];
} RunPath;

/* "runs/ID/TAIL" */
RunPath client_run_path(int64_t run, const char *tail);

#endif
