/* The coordinator's side of the protocol in common/net/protocol.h. */
#ifndef COORDINATOR_SESSIONS_H
#define COORDINATOR_SESSIONS_H

#include "coordinator/state.h"

void sessions_receive(Coordinator *coordinator, const Peer *peer, Message *message);
void sessions_receive_malformed(Coordinator *coordinator, const Peer *peer);

/* Ends the sessions that are silent or revoked, and takes back the jobs that have lapsed or are no longer wanted. */
void sessions_expire(Coordinator *coordinator);

/* Answers the open pulls. */
void sessions_dispatch(Coordinator *coordinator);

/* Sends the replies, or with `send` false drops them. */
void sessions_flush(Coordinator *coordinator, bool send);

/* Forgets them all. Each agent is told so when it next speaks. */
void sessions_clear(Coordinator *coordinator);

#endif
