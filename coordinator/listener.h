/* The socket that the HTTP server listens on. */
#ifndef COORDINATOR_LISTENER_H
#define COORDINATOR_LISTENER_H

#include "common/base/arena.h"
#include "common/base/error.h"

typedef struct {
    int fd;
    const char *name;    /* the host, as the user gave it */
    const char *address; /* ADDRESS:PORT in numbers, with the port that the kernel chose for 0 */
    bool is_loopback;
} Listener;

/* `given` is ADDRESS:PORT, where an empty address is loopback and * is every one. */
bool listener_open(Arena *arena, const char *given, Listener *listener, Error *err);

#endif
