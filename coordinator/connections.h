/* Bounds the time, the places and the memory that HTTP clients can hold. A connection that must go is cut: its socket
 * is shut down, upon which the HTTP library closes it as if the client had left. */
#ifndef COORDINATOR_CONNECTIONS_H
#define COORDINATOR_CONNECTIONS_H

#include "common/base/vec.h"

#include <sys/socket.h>

/* The library's limit. Cutting starts below it, so that there is always a place for a newcomer. */
enum { MAX_CONNECTIONS = 512 };

typedef struct Connection Connection;

/* A zeroed one is empty. */
typedef struct {
    VEC(Connection *) open; /* those that were not cut */
} Connections;

/* When places run out, it cuts one of the address that holds the most, and those that showed the token last. */
Connection *connections_add(Connections *all, int fd, const struct sockaddr *peer, double now);
void connections_remove(Connections *all, Connection *connection);
void connections_free(Connections *all);

/* The steps of a request, each with a deadline of its own. An answer of `sent_bytes` keeps `held_bytes` of memory
 * until it is sent; it is refused if there is no room, even after cutting those that have been slow to take theirs. */
void connection_await_body(Connection *connection, size_t bytes, bool has_token, double now);
bool connection_await_reader(Connections *all, Connection *connection, size_t sent_bytes, size_t held_bytes,
                             double now);
void connection_await_request(Connection *connection, double now);

/* Cuts those that are past their deadline. Gives the next deadline. */
double connections_expire(Connections *all, double now);

#endif
