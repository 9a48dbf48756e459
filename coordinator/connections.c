#include "coordinator/connections.h"

#include <math.h>
#include <netinet/in.h>
#include <string.h>

#define FIRST_REQUEST_SECONDS 10.0
#define STEP_SECONDS 30.0
#define SLOWEST_BYTES_PER_SECOND 16384.0
#define SLOW_READER_SECONDS 2.0
enum { SPARE_PLACES = 64, SMALL_ANSWER_BYTES = 64 << 10, MAX_HELD_BYTES = 64 << 20 };

struct Connection {
    int fd;
    struct in6_addr peer;
    size_t neighbours; /* other open connections of that peer */
    bool has_token;
    double since, deadline; /* of the present step */
    size_t held_bytes;      /* 0 for a small answer: the number of places bounds those */
};

static bool same_peer(const Connection *a, const Connection *b)
{
    return memcmp(&a->peer, &b->peer, sizeof a->peer) == 0;
}

static void unlist(Connections *all, const Connection *connection)
{
    size_t index = 0;

    while (index < all->open.count && all->open.items[index] != connection)
        index++;
    if (index == all->open.count)
        return;
    VEC_REMOVE(all->open, index);
    VEC_FOR_EACH (other, all->open)
        (*other)->neighbours -= same_peer(*other, connection);
}

static void cut(Connections *all, const Connection *connection)
{
    /* With a reset, the kernel drops what the client has not read. */
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(connection->fd, SHUT_RDWR);
    unlist(all, connection);
}

static bool goes_before(const Connection *a, const Connection *b)
{
    if (a->has_token != b->has_token && a->neighbours == b->neighbours)
        return b->has_token;
    return a->neighbours != b->neighbours ? a->neighbours > b->neighbours : a->since < b->since;
}

static void make_place(Connections *all)
{
    if (all->open.count < MAX_CONNECTIONS - SPARE_PLACES)
        return;
    const Connection *first = all->open.items[0];
    VEC_FOR_EACH (other, all->open)
        first = goes_before(*other, first) ? *other : first;
    cut(all, first);
}

static void begin_step(Connection *connection, double seconds, size_t bytes, double now)
{
    connection->since = now;
    connection->deadline = now + seconds + (double)bytes / SLOWEST_BYTES_PER_SECOND;
    connection->held_bytes = 0;
}

Connection *connections_add(Connections *all, int fd, const struct sockaddr *peer, double now)
{
    Connection *connection = memory_new(1, sizeof *connection);

    make_place(all);
    connection->fd = fd;
    if (peer->sa_family == AF_INET6)
        connection->peer = ((const struct sockaddr_in6 *)peer)->sin6_addr;
    else
        memcpy(&connection->peer, &((const struct sockaddr_in *)peer)->sin_addr, sizeof(struct in_addr));
    begin_step(connection, FIRST_REQUEST_SECONDS, 0, now);
    VEC_FOR_EACH (other, all->open) {
        (*other)->neighbours += same_peer(*other, connection);
        connection->neighbours += same_peer(*other, connection);
    }
    VEC_PUSH(NULL, all->open, connection);
    return connection;
}

void connections_remove(Connections *all, Connection *connection)
{
    unlist(all, connection);
    free(connection);
}

void connections_free(Connections *all)
{
    VEC_FREE(all->open);
}

void connection_await_body(Connection *connection, size_t bytes, bool has_token, double now)
{
    connection->has_token = has_token;
    begin_step(connection, STEP_SECONDS, bytes, now);
}

/* One answer alone always fits, however large. */
static bool make_room(Connections *all, size_t bytes, double now)
{
    for (;;) {
        const Connection *oldest = NULL;
        size_t held = 0;
        VEC_FOR_EACH (other, all->open) {
            held += (*other)->held_bytes;
            if ((*other)->held_bytes && (!oldest || (*other)->since < oldest->since))
                oldest = *other;
        }
        if (!oldest || held + bytes <= MAX_HELD_BYTES)
            return true;
        if (now - oldest->since < SLOW_READER_SECONDS)
            return false;
        cut(all, oldest);
    }
}

bool connection_await_reader(Connections *all, Connection *connection, size_t sent_bytes, size_t held_bytes, double now)
{
    bool is_small = held_bytes <= SMALL_ANSWER_BYTES;

    if (!is_small && !make_room(all, held_bytes, now))
        return false;
    begin_step(connection, STEP_SECONDS, sent_bytes, now);
    connection->held_bytes = is_small ? 0 : held_bytes;
    return true;
}

void connection_await_request(Connection *connection, double now)
{
    begin_step(connection, STEP_SECONDS, 0, now);
}

double connections_expire(Connections *all, double now)
{
    double next = INFINITY;

    for (size_t i = all->open.count; i-- > 0;) {
        if (all->open.items[i]->deadline <= now)
            cut(all, all->open.items[i]);
        else
            next = fmin(next, all->open.items[i]->deadline);
    }
    return next;
}
