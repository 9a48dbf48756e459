/* The HTTP side, through libmicrohttpd, driven from the coordinator's own loop. */
#ifndef COORDINATOR_SERVER_H
#define COORDINATOR_SERVER_H

#include "coordinator/state.h"

/* A coordinator without a keyring only answers reads, and needs a `token` in place of its own. */
Server *server_start(Coordinator *coordinator, const char *token, Error *err);
void server_stop(Server *server);
const char *server_url(const Server *server);

/* The path that opens the dashboard with its token, or NULL if there is none. */
const char *server_link(const Server *server);

/* server_serve is due when this is readable, or after server_due_seconds. */
int server_fd(const Server *server);
double server_due_seconds(const Server *server);
void server_serve(Server *server);

#endif
