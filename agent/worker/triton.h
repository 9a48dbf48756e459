/* The Triton front end, in a compile worker. Importing Triton takes longer than many a compile, so the worker keeps one
 * Python running triton_server.py, which compiles each source in a fork of itself. */
#ifndef AGENT_WORKER_TRITON_H
#define AGENT_WORKER_TRITON_H

#include "common/net/message.h"

#include <stdio.h>

/* Starts as zeros. Python ends with the worker. */
typedef struct {
    FILE *channel;
} TritonServer;

/* Replies as the front stage of compile.h does, with "triton" added for agent/triton.h. */
void triton_compile(Arena *arena, TritonServer *server, const json_t *request, const char *scratch, Message *reply);

void triton_close(TritonServer *server);

#endif
