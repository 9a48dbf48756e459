#include "common/net/wire.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define MONITOR_ENDPOINT "inproc://monitor"

enum { KEY_BYTES = 32, ZAP_FRAMES = 7, ZAP_REQUEST_ID = 1, ZAP_ADDRESS = 3, ZAP_KEY = 6, BACKLOG = 1024 };

/* Bounds what one peer can make the other side hold. */
enum { SEND_QUEUE_MESSAGES = 10000, RECEIVE_QUEUE_MESSAGES = 64 };

struct Wire {
    void *context, *socket;
    void *side; /* a server's ZAP handler, or a client's monitor */
    WireAdmit *admit;
    void *admit_context;
    bool established, denied, cut;
    char endpoint[256];
};

static Key key_of(const unsigned char bytes[KEY_BYTES])
{
    Key key;

    sodium_bin2hex(key.hex, sizeof key.hex, bytes, KEY_BYTES);
    return key;
}

static void key_bytes(const Key *key, unsigned char bytes[KEY_BYTES])
{
    sodium_hex2bin(bytes, KEY_BYTES, key->hex, KEY_DIGITS, NULL, NULL, NULL);
}

bool wire_parse_key(const char *hex, Key *key)
{
    if (!hash_is_valid(hex))
        return false;
    memcpy(key->hex, hex, sizeof key->hex);
    return true;
}

KeyPair wire_keys_of(Key secret_key)
{
    unsigned char secret[KEY_BYTES], public[KEY_BYTES];

    key_bytes(&secret_key, secret);
    if (sodium_init() < 0 || crypto_scalarmult_base(public, secret) != 0)
        abort();
    return (KeyPair){.public_key = key_of(public), .secret_key = secret_key};
}

KeyPair wire_new_keys(void)
{
    Key secret;

    wire_parse_key(hash_random().hex, &secret);
    return wire_keys_of(secret);
}

bool wire_same_peer(const Peer *a, const Peer *b)
{
    return a->route_bytes == b->route_bytes && memcmp(a->route, b->route, a->route_bytes) == 0 &&
           strcmp(a->key.hex, b->key.hex) == 0;
}

static bool set_int(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_key(void *socket, int option, Key key)
{
    unsigned char bytes[KEY_BYTES];

    key_bytes(&key, bytes);
    return zmq_setsockopt(socket, option, bytes, sizeof bytes) == 0;
}

static bool open_sockets(Wire *wire, int type, int side_type, const char *endpoint)
{
    int64_t most = MESSAGE_MAX_BYTES;

    wire->context = zmq_ctx_new();
    wire->socket = zmq_socket(wire->context, type);
    wire->side = zmq_socket(wire->context, side_type);
    return wire->socket && wire->side && set_int(wire->side, ZMQ_LINGER, 0) &&
           set_int(wire->socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL) &&
           set_int(wire->socket, ZMQ_SNDHWM, SEND_QUEUE_MESSAGES) &&
           set_int(wire->socket, ZMQ_RCVHWM, RECEIVE_QUEUE_MESSAGES) && set_int(wire->socket, ZMQ_TCP_KEEPALIVE, 1) &&
           zmq_setsockopt(wire->socket, ZMQ_MAXMSGSIZE, &most, sizeof most) == 0;
}

static Wire *fail(Wire *wire, const char *action, const char *endpoint, Error *err)
{
    if (errno == ENODEV)
        error_input(
            err,
            "cannot %s '%s': that is no address, interface or name of this host; tcp://0.0.0.0:PORT is all of them",
            action, endpoint);
    else if (errno == EINVAL || errno == EPROTONOSUPPORT)
        error_input(err, "cannot %s '%s': write it as tcp://ADDRESS:PORT", action, endpoint);
    else
        error_system(err, "cannot %s %s: %s", action, endpoint, zmq_strerror(errno));
    wire_free(wire, 0);
    return NULL;
}

/* ZeroMQ listens on an address or an interface, and looks no name up. Agents dial a name over IPv4, so that it is. */
static bool bind_endpoint(void *socket, const char *endpoint)
{
    char host[NI_MAXHOST], port[NI_MAXSERV], resolved[NI_MAXHOST + NI_MAXSERV + sizeof "tcp://:"];
    struct addrinfo *found = NULL;

    if (zmq_bind(socket, endpoint) == 0)
        return true;
    if (errno != ENODEV)
        return false;
    if (sscanf(endpoint, "tcp://%255[^:]:%31s", host, port) != 2 ||
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, &found) != 0) {
        errno = ENODEV;
        return false;
    }
    getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    snprintf(resolved, sizeof resolved, "tcp://%s:%s", host, port);
    return zmq_bind(socket, resolved) == 0;
}

Wire *wire_listen(const char *endpoint, Key secret_key, WireAdmit *admit, void *context, Error *err)
{
    Wire *wire = memory_new(1, sizeof *wire);
    size_t room = sizeof wire->endpoint;

    wire->admit = admit;
    wire->admit_context = context;
    /* The handler comes first: CURVE without one admits anybody who knows the server's public key. */
    bool ok = open_sockets(wire, ZMQ_ROUTER, ZMQ_REP, endpoint) && zmq_bind(wire->side, ZAP_ENDPOINT) == 0 &&
              set_int(wire->socket, ZMQ_CURVE_SERVER, 1) && set_key(wire->socket, ZMQ_CURVE_SECRETKEY, secret_key) &&
              zmq_setsockopt(wire->socket, ZMQ_ZAP_DOMAIN, "kfarm", strlen("kfarm")) == 0 &&
              set_int(wire->socket, ZMQ_ROUTER_MANDATORY, 1) && set_int(wire->socket, ZMQ_BACKLOG, BACKLOG) &&
              bind_endpoint(wire->socket, endpoint) &&
              zmq_getsockopt(wire->socket, ZMQ_LAST_ENDPOINT, wire->endpoint, &room) == 0;
    return ok ? wire : fail(wire, "listen on", endpoint, err);
}

const char *wire_endpoint(const Wire *wire)
{
    return wire->endpoint;
}

Wire *wire_connect(const char *endpoint, Key server_key, Key secret_key, Error *err)
{
    Wire *wire = memory_new(1, sizeof *wire);
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_DISCONNECTED;
    bool ok = open_sockets(wire, ZMQ_DEALER, ZMQ_PAIR, endpoint) &&
              zmq_socket_monitor(wire->socket, MONITOR_ENDPOINT, events) == 0 &&
              zmq_connect(wire->side, MONITOR_ENDPOINT) == 0 &&
              set_key(wire->socket, ZMQ_CURVE_SERVERKEY, server_key) &&
              set_key(wire->socket, ZMQ_CURVE_PUBLICKEY, wire_keys_of(secret_key).public_key) &&
              set_key(wire->socket, ZMQ_CURVE_SECRETKEY, secret_key) &&
              set_int(wire->socket, ZMQ_RECONNECT_IVL_MAX, 2000) && zmq_connect(wire->socket, endpoint) == 0;

    return ok ? wire : fail(wire, "connect to", endpoint, err);
}

void wire_free(Wire *wire, int linger_ms)
{
    if (!wire)
        return;
    if (wire->socket) {
        set_int(wire->socket, ZMQ_LINGER, linger_ms);
        zmq_socket_monitor(wire->socket, NULL, 0);
        zmq_close(wire->socket);
    }
    if (wire->side)
        zmq_close(wire->side);
    while (zmq_ctx_term(wire->context) != 0 && errno == EINTR)
        ;
    free(wire);
}

/* Reads one whole message, keeps its first `room` frames, and returns how many it had. */
static size_t receive_frames(void *socket, zmq_msg_t *frames, size_t room)
{
    zmq_msg_t surplus;
    size_t count = 0;

    zmq_msg_init(&surplus);
    for (size_t i = 0; i < room; i++)
        zmq_msg_init(&frames[i]);
    for (bool more = true; more; count++) {
        zmq_msg_t *frame = count < room ? &frames[count] : &surplus;
        if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) < 0)
            break;
        more = zmq_msg_more(frame);
    }
    zmq_msg_close(&surplus);
    return count;
}

static void close_frames(zmq_msg_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        zmq_msg_close(&frames[i]);
}

static bool send_frame(void *socket, const void *bytes, size_t size, int flags)
{
    return TEMP_FAILURE_RETRY(zmq_send(socket, bytes, size, flags | ZMQ_DONTWAIT)) >= 0;
}

/* ZAP, as in ZeroMQ's RFC 27. The user id that it gives the connection is the client's key. */
static bool answer_handshake(Wire *wire)
{
    zmq_msg_t frames[ZAP_FRAMES];
    char address[64];
    Key key = {""};
    size_t count = receive_frames(wire->side, frames, ZAP_FRAMES);

    if (count) {
        snprintf(address, sizeof address, "%.*s", (int)zmq_msg_size(&frames[ZAP_ADDRESS]),
                 (const char *)zmq_msg_data(&frames[ZAP_ADDRESS]));
        if (zmq_msg_size(&frames[ZAP_KEY]) == KEY_BYTES)
            key = key_of(zmq_msg_data(&frames[ZAP_KEY]));
        bool admitted = key.hex[0] && wire->admit(wire->admit_context, &key, address);
        send_frame(wire->side, "1.0", 3, ZMQ_SNDMORE);
        send_frame(wire->side, zmq_msg_data(&frames[ZAP_REQUEST_ID]), zmq_msg_size(&frames[ZAP_REQUEST_ID]),
                   ZMQ_SNDMORE);
        send_frame(wire->side, admitted ? "200" : "400", 3, ZMQ_SNDMORE);
        send_frame(wire->side, "", 0, ZMQ_SNDMORE);
        send_frame(wire->side, key.hex, admitted ? KEY_DIGITS : 0, ZMQ_SNDMORE);
        send_frame(wire->side, "", 0, 0);
    }
    close_frames(frames, ZAP_FRAMES);
    return count > 0;
}

static bool note_event(Wire *wire)
{
    zmq_msg_t frame;
    uint16_t event = 0;

    if (receive_frames(wire->side, &frame, 1) && zmq_msg_size(&frame) >= sizeof event)
        memcpy(&event, zmq_msg_data(&frame), sizeof event);
    close_frames(&frame, 1);
    wire->established |= event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    wire->denied |= event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
    wire->cut |= event == ZMQ_EVENT_DISCONNECTED && wire->established;
    return event != 0;
}

bool wire_was_denied(Wire *wire)
{
    return wire->denied;
}

bool wire_was_cut(Wire *wire)
{
    return wire->cut;
}

bool wire_send(Wire *wire, const Peer *to, const Text *encoded)
{
    return (!to || send_frame(wire->socket, to->route, to->route_bytes, ZMQ_SNDMORE)) &&
           send_frame(wire->socket, encoded->data, encoded->length, 0);
}

static bool identify(zmq_msg_t frames[2], Peer *from)
{
    *from = (Peer){.route_bytes = MIN(zmq_msg_size(&frames[0]), sizeof from->route)};
    memcpy(from->route, zmq_msg_data(&frames[0]), from->route_bytes);
    return wire_parse_key(zmq_msg_gets(&frames[1], "User-Id"), &from->key) &&
           zmq_msg_size(&frames[0]) == from->route_bytes;
}

WireEvent wire_receive_frame(Wire *wire, Peer *from, Text *frame)
{
    zmq_msg_t frames[2];
    size_t wanted = from ? 2 : 1, count = receive_frames(wire->socket, frames, wanted);
    bool ok = count && (!from || identify(frames, from)) && count == wanted;

    frame->length = 0;
    if (ok)
        text_add_bytes(frame, zmq_msg_data(&frames[wanted - 1]), zmq_msg_size(&frames[wanted - 1]));
    close_frames(frames, wanted);
    return ok ? WIRE_MESSAGE : count ? WIRE_MALFORMED : WIRE_NOTHING;
}

WireEvent wire_receive(Wire *wire, Peer *from, Message *message)
{
    Text frame = {0};
    Error unused;
    WireEvent event = wire_receive_frame(wire, from, &frame);

    if (event == WIRE_MESSAGE && !message_decode(frame.data, frame.length, message, &unused))
        event = WIRE_MALFORMED;
    text_free(&frame);
    return event;
}

void wire_wait(Wire *wire, struct pollfd *fds, size_t count, double seconds)
{
    zmq_pollitem_t *items = memory_new(count + 2, sizeof *items);

    for (size_t i = 0; i < count; i++)
        items[i] =
            (zmq_pollitem_t){.fd = fds[i].fd, .events = ZMQ_POLLIN | (fds[i].events & POLLOUT ? ZMQ_POLLOUT : 0)};
    items[count] = (zmq_pollitem_t){.socket = wire ? wire->socket : NULL, .events = ZMQ_POLLIN};
    items[count + 1] = (zmq_pollitem_t){.socket = wire ? wire->side : NULL, .events = ZMQ_POLLIN};
    zmq_poll(items, (int)count + (wire ? 2 : 0), (long)ceil(MAX(seconds, 0) * 1000));
    for (size_t i = 0; i < count; i++)
        fds[i].revents =
            (items[i].revents & ~ZMQ_POLLOUT ? POLLIN : 0) | (items[i].revents & ZMQ_POLLOUT ? POLLOUT : 0);
    if (wire && items[count + 1].revents)
        while (wire->admit ? answer_handshake(wire) : note_event(wire))
            ;
    free(items);
}
