/* The messages between an agent and the coordinator. Each has a "kind". One connection is one session: it begins
 * with `hello`, and an agent that hears nothing for a while opens a new one. So within a session nothing is lost,
 * and all that a new session must repeat is the hello, the pull, its fetches and the unacknowledged results. */
#ifndef COMMON_NET_PROTOCOL_H
#define COMMON_NET_PROTOCOL_H

#include "common/base/json.h"

/* `hello` with its "protocol", and `refuse` with its "reason", keep their form in every version.
 * The version also rises when results come to mean something else, since one farm's agents must agree on them. */
enum { PROTOCOL_VERSION = 3, CHUNK_BYTES = 1 << 20 };

#define KFARM_VERSION "0.2.0"

#define MESSAGE_KINDS(X)                                                                                      \
    /* From the agent. */                                                                                     \
    X(HELLO, "hello")     /* protocol, version, instance, offer, jobs that it holds */                        \
    X(OFFER, "offer")     /* offer: a GPU has gone or come back */                                            \
    X(BEAT, "beat")       /* both ways: the coordinator answers each */                                       \
    X(PULL, "pull")       /* variants: about how many it has room for; one pull is open at a time */          \
    X(FETCH, "fetch")     /* job, hash, offset */                                                             \
    X(RESULT, "result")   /* job, key, position, result; maybe ptx_bytes, and PTX and cubin as the body */    \
    X(RELEASE, "release") /* job: it gives the rest back; lost_gpu, if that is why */                         \
    X(BYE, "bye")                                                                                             \
    /* From the coordinator. */                                                                               \
    X(WELCOME, "welcome") /* lease_seconds */                                                                 \
    X(REFUSE, "refuse")   /* reason: the agent stops */                                                       \
    X(RESET, "reset")     /* the session is unknown: open a new one */                                        \
    X(JOB, "job")         /* job, key, positions, last (it closes the pull); the body is JSON: spec, tasks */ \
    /* The head of a job for a GPU also has the model and sm_count that the run has settled on. */            \
    X(DROP, "drop")           /* job: no longer the agent's */                                                \
    X(CHUNK, "chunk")         /* hash, offset, size and the bytes; or hash and error */                       \
    X(ACK, "ack")             /* job, position: committed, or not wanted */                                   \
    X(NEED_CODE, "need-code") /* job, position: send it again with the body */

#define X(id, name) MESSAGE_##id,
typedef enum { MESSAGE_KINDS(X) MESSAGE_UNKNOWN } MessageKind;
#undef X

MessageKind protocol_kind(const json_t *head);

/* A new head of that kind, with more fields as for json_pack: "{sI}", "job", id. */
json_t *protocol_head(MessageKind kind, const char *format, ...);

#endif
