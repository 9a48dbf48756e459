/* ZeroMQ, always under CURVE: a coordinator's ROUTER that admits listed keys, and an agent's DEALER.
 * A message is one frame. Nothing here blocks but wire_wait. */
#ifndef COMMON_NET_WIRE_H
#define COMMON_NET_WIRE_H

#include "common/net/message.h"

#include <poll.h>

enum { KEY_DIGITS = 64 };

/* A CURVE key in hex, which needs no quoting in YAML or in a file name. */
typedef struct {
    char hex[KEY_DIGITS + 1];
} Key;

typedef struct {
    Key public_key, secret_key;
} KeyPair;

KeyPair wire_new_keys(void);
bool wire_parse_key(const char *hex, Key *key);
KeyPair wire_keys_of(Key secret_key);

/* One connection to a server, and the key that it proved to hold. */
typedef struct {
    unsigned char route[32];
    size_t route_bytes;
    Key key;
} Peer;

bool wire_same_peer(const Peer *a, const Peer *b);

typedef struct Wire Wire;
typedef bool WireAdmit(void *context, const Key *key, const char *address);

Wire *wire_listen(const char *endpoint, Key secret_key, WireAdmit *admit, void *context, Error *err);

/* Where a server listens, with the port that the kernel chose for port 0. */
const char *wire_endpoint(const Wire *wire);

Wire *wire_connect(const char *endpoint, Key server_key, Key secret_key, Error *err);

/* Whether the server has turned this client's key down. */
bool wire_was_denied(Wire *wire);

/* Whether a connection that stood has broken since. */
bool wire_was_cut(Wire *wire);

/* What is still unsent gets `linger_ms` to leave. */
void wire_free(Wire *wire, int linger_ms);

/* Fails when the peer is gone or does not read. `to` is NULL on a client. */
bool wire_send(Wire *wire, const Peer *to, const Text *encoded);

typedef enum { WIRE_NOTHING, WIRE_MESSAGE, WIRE_MALFORMED } WireEvent;

/* `from` is NULL on a client. */
WireEvent wire_receive(Wire *wire, Peer *from, Message *message);

/* The same, but it replaces `frame` with the message's bytes. */
WireEvent wire_receive_frame(Wire *wire, Peer *from, Text *frame);

/* Waits for a message, for one of `fds`, or for a signal; `wire` may be NULL. A server answers handshakes here. */
void wire_wait(Wire *wire, struct pollfd *fds, size_t count, double seconds);

#endif
