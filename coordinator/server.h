/* The HTTP side, through libmicrohttpd, driven from the coordinator's own loop. */
#ifndef COORDINATOR_SERVER_H
#define COORDINATOR_SERVER_H

#include "coordinator/state.h"

Server *server_start(Coordinator *coordinator, Error *err);
void server_stop(Server *server);

/* server_serve is due when this is readable, or after server_due_seconds. */
int server_fd(const Server *server);
double server_due_seconds(const Server *server);
void server_serve(Server *server);

#endif
