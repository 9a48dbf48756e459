#include "coordinator/listener.h"

#include "common/net/url.h"

#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BACKLOG = 1024 };

static int bind_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;

    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                   bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void read_address(Arena *arena, Listener *listener)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(listener->fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->address = arena_printf(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    listener->is_loopback = url_is_loopback(host);
}

bool listener_open(Arena *arena, const char *given, Listener *listener, Error *err)
{
    const char *colon = strrchr(given, ':'), *port = colon ? colon + 1 : given;
    size_t bracket = *given == '[' && colon && colon > given + 1;
    const char *host = colon && colon > given
                           ? arena_copy(arena, given + bracket, (size_t)(colon - given) - 2 * bracket)
                           : "127.0.0.1";
    struct addrinfo *found = NULL;

    if (!*port || strtoul(port, NULL, 10) > UINT16_MAX ||
        getaddrinfo(strcmp(host, "*") == 0 ? "0.0.0.0" : host, port,
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found) != 0)
        return error_input(err, "cannot serve HTTP on '%s': write it as ADDRESS:PORT", given);
    *listener = (Listener){.fd = bind_socket(found), .name = host};
    if (listener->fd >= 0)
        read_address(arena, listener);
    else
        error_system(err, "cannot serve HTTP on %s: %s; --http names another address", given, strerror(errno));
    freeaddrinfo(found);
    return listener->fd >= 0;
}
