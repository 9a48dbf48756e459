#include "coordinator/server.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "coordinator/api/api.h"
#include "results/dashboard/assets.h"

#include <errno.h>
#include <math.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#define API_PREFIX "/api/v1/"
enum { MAX_CONNECTIONS = 512, IDLE_SECONDS = 30, MAX_PEM_BYTES = 1 << 20, BACKLOG = 256 };

struct Server {
    Coordinator *coordinator;
    const char *token, *url;
    struct MHD_Daemon *daemon;
    Text certificate, key;
};

/* Takes the body. */
static enum MHD_Result respond(struct MHD_Connection *connection, int status, const char *type, Text body)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_FREE);

    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Content-Security-Policy", "default-src 'self'; img-src 'self' data:");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result queued = MHD_queue_response(connection, (unsigned)status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Takes the answer. */
static enum MHD_Result respond_json(struct MHD_Connection *connection, int status, json_t *answer)
{
    Text body = {0};

    json_write_answer(&body, answer);
    text_add(&body, "\n");
    json_decref(answer);
    return respond(connection, status, "application/json", body);
}

static enum MHD_Result respond_error(struct MHD_Connection *connection, int status, const char *message)
{
    return respond_json(connection, status, json_pack("{so}", "error", json_text(message)));
}

static bool only_reads(const char *method)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
}

static const Asset *asset_at(const char *url)
{
    return *url == '/' ? asset_find(url[1] ? url + 1 : ASSET_PAGE) : NULL;
}

static bool accepts_token(const Server *server, const char *token)
{
    return server->coordinator->keyring ? keyring_accepts_token(server->coordinator->keyring, token)
                                        : !server->token || hash_same_secret(server->token, token);
}

/* A wrong token gets nothing, not even what needs none. The dashboard's own files hold no data, and ask for it. */
static bool is_authorised(const Server *server, struct MHD_Connection *connection, const char *url, const char *method)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");

    if (header)
        return strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0 &&
               accepts_token(server, header + strlen("Bearer "));
    return only_reads(method) &&
           (!server->coordinator->config.reads_need_token || strcmp(url, "/healthz") == 0 || asset_at(url));
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    json_set_text(query, name, value);
    return MHD_YES;
}

static enum MHD_Result serve_api(Coordinator *coordinator, struct MHD_Connection *connection, const char *path,
                                 const char *method, const Text *body)
{
    json_t *query = json_object(), *answer = NULL;
    ApiRequest request = {.method = only_reads(method) ? "GET" : method,
                          .path = path,
                          .query = query,
                          .bytes = body,
                          .form = ROWS_AS_TEXT};
    bool has_json = strcmp(method, "POST") == 0 && body->length;
    int status = MHD_HTTP_BAD_REQUEST;

    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    if (has_json)
        request.json = json_loadb(body->data, body->length, JSON_REJECT_DUPLICATES, NULL);
    if (has_json && !json_is_object(request.json))
        answer = json_pack("{ss}", "error", "the body must be one JSON object");
    else
        status = api_handle(coordinator, &request, &answer);
    json_decref(request.json);
    json_decref(query);
    return respond_json(connection, status, answer);
}

static enum MHD_Result serve(Coordinator *coordinator, struct MHD_Connection *connection, const char *url,
                             const char *method, const Text *body)
{
    Text text = {0};

    if (text_starts_with(url, API_PREFIX))
        return serve_api(coordinator, connection, url + strlen(API_PREFIX), method, body);
    if (only_reads(method) && strcmp(url, "/healthz") == 0) {
        text_add(&text, coordinator->ailing ? "the database cannot be written; the log says why\n" : "ok\n");
        return respond(connection, coordinator->ailing ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
                       "text/plain; charset=utf-8", text);
    }
    if (only_reads(method) && strcmp(url, "/metrics") == 0) {
        api_metrics(coordinator, &text);
        return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    }
    if (only_reads(method) && asset_at(url)) {
        text_add(&text, asset_at(url)->text);
        return respond(connection, MHD_HTTP_OK, asset_media_type(asset_at(url)), text);
    }
    return respond_error(
        connection, MHD_HTTP_NOT_FOUND,
        "the routes are /, /healthz, /metrics, and runs, series, changes and agents under " API_PREFIX);
}

/* Called first for the headers, then for each piece of the body, and last to answer. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version, const char *piece, size_t *piece_size, void **state)
{
    Server *server = context;
    Text *body = *state;
    size_t limit = only_reads(method) ? 0 : API_MAX_BODY_BYTES;

    (void)version;
    if (!body) {
        const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
        if (!only_reads(method) && !server->coordinator->keyring)
            return respond_error(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                                 "this is `kfarm serve`, which only reads; runs go to `kfarm coordinator`");
        if (!is_authorised(server, connection, url, method))
            return respond_error(connection, MHD_HTTP_UNAUTHORIZED,
                                 "the token is missing or wrong; set KFARM_TOKEN to "
                                 "what the file 'token' in the coordinator's folder holds");
        if (length && strtoull(length, NULL, 10) > limit)
            return respond_error(connection, 413, "the body is over the limit of 16 MiB, or of none for a GET");
        *state = memory_new(1, sizeof(Text));
        return MHD_YES;
    }
    if (!*piece_size)
        return serve(server->coordinator, connection, url, method, body);
    if (body->length + *piece_size > limit)
        return MHD_NO;
    text_add_bytes(body, piece, *piece_size);
    *piece_size = 0;
    return MHD_YES;
}

static void forget(void *context, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    if (*state)
        text_free(*state);
    free(*state);
    *state = NULL;
}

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

/* ADDRESS:PORT, where an empty address is loopback and * is every one. */
static int listen_at(Arena *arena, const char *given, Error *err)
{
    const char *colon = strrchr(given, ':'), *port = colon ? colon + 1 : given;
    size_t bracket = *given == '[' && colon && colon > given + 1;
    const char *host = colon && colon > given
                           ? arena_copy(arena, given + bracket, (size_t)(colon - given) - 2 * bracket)
                           : "127.0.0.1";
    struct addrinfo *found = NULL;

    if (!*port || strtoul(port, NULL, 10) > UINT16_MAX ||
        getaddrinfo(strcmp(host, "*") == 0 ? "0.0.0.0" : host, port,
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found) != 0) {
        error_input(err, "cannot serve HTTP on '%s': write it as ADDRESS:PORT", given);
        return -1;
    }
    int fd = bind_socket(found);
    if (fd < 0)
        error_system(err, "cannot serve HTTP on %s: %s; --http names another address", given, strerror(errno));
    freeaddrinfo(found);
    return fd;
}

/* In the log and in DIR/url, which is how a script learns the port that it left to the kernel. */
static void announce(Server *server, int fd)
{
    const Coordinator *coordinator = server->coordinator;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    Error unused;

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    server->url = arena_printf(coordinator->arena, strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                               coordinator->config.tls_key ? "https" : "http", host, port);
    if (coordinator->keyring) {
        file_write(path_join(coordinator->arena, coordinator->config.dir, "url"),
                   arena_printf(coordinator->arena, "%s\n", server->url), strlen(server->url) + 1, FILE_PLAIN, &unused);
        log_info("commands and browsers reach it at %s, with the token in %s/token", server->url,
                 coordinator->config.dir);
    }
    if (coordinator->config.tls_key || text_starts_with(host, "127.") || strcmp(host, "::1") == 0)
        return;
    log_warning(coordinator->keyring ? "without tls in the config, the token crosses the network in the clear"
                : server->token      ? "the token crosses the network in the clear"
                                     : "whoever reaches this address can read results and sources; see --token-file");
}

Server *server_start(Coordinator *coordinator, const char *token, Error *err)
{
    const CoordinatorConfig *config = &coordinator->config;
    Server *server = memory_new(1, sizeof *server);
    bool tls = config->tls_key != NULL;
    int fd = -1;

    server->coordinator = coordinator;
    server->token = token;
    if (!tls || (file_read(config->tls_certificate, MAX_PEM_BYTES, &server->certificate, err) &&
                 file_read(config->tls_key, MAX_PEM_BYTES, &server->key, err)))
        fd = listen_at(coordinator->arena, config->http, err);
    /* Without TLS, the list of options ends before the key. */
    if (fd >= 0)
        server->daemon = MHD_start_daemon(
            MHD_USE_EPOLL | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, fd,
            MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END,
            server->key.data, MHD_OPTION_HTTPS_MEM_CERT, server->certificate.data, MHD_OPTION_END);
    if (server->daemon) {
        announce(server, fd);
        return server;
    }
    if (fd >= 0 && tls)
        error_input(err, "cannot use %s and %s for TLS: they must be a PEM certificate and its unencrypted key",
                    config->tls_certificate, config->tls_key);
    else if (fd >= 0)
        error_system(err, "cannot start the HTTP server on %s", config->http);
    server_stop(server);
    return NULL;
}

void server_stop(Server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    text_free(&server->certificate);
    text_free(&server->key);
    free(server);
}

const char *server_url(const Server *server)
{
    return server->url;
}

int server_fd(const Server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

double server_due_seconds(const Server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    return MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES ? (double)milliseconds / 1000 : INFINITY;
}

void server_serve(Server *server)
{
    MHD_run(server->daemon);
}
