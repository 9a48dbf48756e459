/* Results that the coordinator has not yet acknowledged. Each is also a file in the spool, so that a result made
 * while the coordinator is away outlives the agent too. */
#ifndef AGENT_OUTBOX_H
#define AGENT_OUTBOX_H

#include "agent/link.h"

typedef struct Outbox Outbox;

/* Starts with what the folder `spool` holds. With NULL, nothing is written. */
Outbox *outbox_new(const char *spool);
void outbox_free(Outbox *outbox);

/* Takes the message. The code in its body goes along at first only if `code_is_new`. */
void outbox_add(Outbox *outbox, Message result, bool code_is_new);

/* Sends what has not yet gone over the present connection. */
void outbox_flush(Outbox *outbox, Link *link);
void outbox_new_session(Outbox *outbox);

/* Takes an `ack` or a `need-code`. */
void outbox_answer(Outbox *outbox, const json_t *head);

size_t outbox_count(const Outbox *outbox);

/* Appends the ids of the jobs whose results this process has made and still holds. */
void outbox_list_jobs(const Outbox *outbox, json_t *ids);

#endif
