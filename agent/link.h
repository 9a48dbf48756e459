/* An agent's connection to its coordinator: heartbeats, and a new session whenever the old one falls silent. */
#ifndef AGENT_LINK_H
#define AGENT_LINK_H

#include "common/net/join.h"
#include "common/net/protocol.h"

typedef struct Link Link;

typedef enum {
    LINK_NOTHING,
    LINK_OPENED,   /* a new connection: say hello */
    LINK_WELCOMED, /* a new session: repeat whatever the last one left unanswered */
    LINK_MESSAGE,
    LINK_REFUSED, /* for good; `err` says why */
} LinkEvent;

/* `join` is borrowed. */
Link *link_new(const Join *join);
void link_free(Link *link);

/* Call until it gives LINK_NOTHING. */
LinkEvent link_poll(Link *link, Message *message, Error *err);
bool link_is_up(const Link *link);

/* Takes `head`. Without a connection it is dropped. */
void link_send(Link *link, json_t *head, const Text *body);

/* Like wire_wait. */
void link_wait(Link *link, struct pollfd *fds, size_t count, double seconds);

#endif
