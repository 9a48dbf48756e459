/* A join file: all that one agent needs to reach its coordinator. It holds a secret key. */
#ifndef COMMON_NET_JOIN_H
#define COMMON_NET_JOIN_H

#include "common/net/wire.h"

typedef struct {
    const char *name, *coordinator;
    Key coordinator_key, secret_key;
} Join;

void join_write(const Join *join, Text *text);
bool join_load(Arena *arena, const char *path, Join *join, Error *err);

#endif
