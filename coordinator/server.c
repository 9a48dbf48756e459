#include "coordinator/server.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "coordinator/access.h"
#include "coordinator/api/api.h"
#include "coordinator/artefact_stream.h"
#include "coordinator/connections.h"
#include "results/dashboard/assets.h"

#include <math.h>
#include <microhttpd.h>
#include <string.h>

/* Requests that read the database share this much of a turn. The rest wait for the next, behind the agents. */
#define TURN_SECONDS 0.1
#define PLAIN_TEXT "text/plain; charset=utf-8"
enum { MAX_PEM_BYTES = 1 << 20, CONTENT_TOO_LARGE = 413 };

struct Server {
    Coordinator *coordinator;
    const char *url;
    Access access;
    struct MHD_Daemon *daemon;
    Connections connections;
    VEC(struct MHD_Connection *) postponed;
    double turn_started_at, next_deadline;
    Text certificate, key;
};

typedef struct {
    Server *server;
    struct MHD_Connection *link;
    const char *method, *path;
    bool may_see_sources;
    Text body;
} Request;

static Connection *connection_of(struct MHD_Connection *link)
{
    return MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static const char *header(const Request *request, const char *name)
{
    return MHD_lookup_connection_value(request->link, MHD_HEADER_KIND, name);
}

static enum MHD_Result respond_busy(const Request *request);

/* Takes the response. */
static enum MHD_Result send_response(const Request *request, int status, const char *type,
                                     struct MHD_Response *response, size_t sent_bytes, size_t held_bytes)
{
    if (!response)
        return MHD_NO;
    if (!connection_await_reader(&request->server->connections, connection_of(request->link), sent_bytes, held_bytes,
                                 clock_seconds())) {
        MHD_destroy_response(response);
        return respond_busy(request);
    }
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "Content-Security-Policy", "default-src 'self'; img-src 'self' data:");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "2");
    enum MHD_Result queued = MHD_queue_response(request->link, (unsigned)status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Takes the body. The answer to a change is never refused, since the change has been made. */
static enum MHD_Result respond(const Request *request, int status, const char *type, Text body)
{
    return send_response(request, status, type,
                         MHD_create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_FREE), body.length,
                         access_only_reads(request->method) ? body.length : 0);
}

/* For text that lives as long as the program. */
static enum MHD_Result respond_constant(const Request *request, int status, const char *type, const char *text)
{
    return send_response(request, status, type,
                         MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT),
                         strlen(text), 0);
}

/* Takes the answer. */
static enum MHD_Result respond_json(const Request *request, int status, json_t *answer)
{
    Text body = {0};

    json_write_answer(&body, answer);
    text_add(&body, "\n");
    if (!request->may_see_sources)
        access_withhold_quotes(&body);
    json_decref(answer);
    return respond(request, status, "application/json", body);
}

static enum MHD_Result respond_error(const Request *request, int status, const char *message)
{
    return respond_json(request, status, json_pack("{so}", "error", json_text(message)));
}

static enum MHD_Result respond_busy(const Request *request)
{
    return respond_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                         "too many large answers are waiting for their readers; ask again in a moment");
}

static ssize_t read_stream(void *stream, uint64_t position, char *out, size_t room)
{
    ssize_t length = artefact_stream_read(stream, position, out, room);

    return length < 0 ? (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR : length;
}

static void free_stream(void *stream)
{
    artefact_stream_free(stream);
}

/* Takes the stream. */
static enum MHD_Result respond_stream(const Request *request, ArtefactStream *stream)
{
    size_t size = artefact_stream_size(stream), piece = artefact_stream_piece_size(stream);

    return send_response(request, MHD_HTTP_OK, "application/json",
                         MHD_create_response_from_callback(size, piece, read_stream, stream, free_stream), size, piece);
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    json_set_text(query, name, value);
    return MHD_YES;
}

static enum MHD_Result serve_api(const Request *request, const char *path)
{
    Coordinator *coordinator = request->server->coordinator;
    bool reads = access_only_reads(request->method);
    ArtefactStream *stream = reads ? artefact_stream_new(coordinator, path) : NULL;

    if (stream)
        return respond_stream(request, stream);
    json_t *query = json_object(), *answer = NULL;
    ApiRequest call = {.method = reads ? "GET" : request->method,
                       .path = path,
                       .query = query,
                       .bytes = &request->body,
                       .form = ROWS_AS_TEXT};
    bool has_json = strcmp(request->method, "POST") == 0 && request->body.length;
    int status = MHD_HTTP_BAD_REQUEST;

    MHD_get_connection_values(request->link, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    if (has_json)
        call.json = json_loadb(request->body.data, request->body.length, JSON_REJECT_DUPLICATES, NULL);
    if (has_json && !json_is_object(call.json))
        answer = json_pack("{ss}", "error", "the body must be one JSON object");
    else
        status = api_handle(coordinator, &call, &answer);
    json_decref(call.json);
    json_decref(query);
    return respond_json(request, status, answer);
}

static enum MHD_Result serve_metrics(const Request *request)
{
    Text text = {0};
    Error err;

    api_metrics(request->server->coordinator, &text);
    if (coordinator_commit(request->server->coordinator, &err))
        return respond(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    text_free(&text);
    return respond_error(request, MHD_HTTP_INTERNAL_SERVER_ERROR, err.text);
}

static enum MHD_Result serve(const Request *request)
{
    Server *server = request->server;
    const char *path = request->path;
    bool reads = access_only_reads(request->method), is_api = text_starts_with(path, API_PREFIX);
    const Asset *asset = reads && *path == '/' ? asset_find(path[1] ? path + 1 : ASSET_PAGE) : NULL;

    if (asset)
        return respond_constant(request, MHD_HTTP_OK, asset_media_type(asset), asset->text);
    if (reads && strcmp(path, "/healthz") == 0)
        return server->coordinator->ailing ? respond_constant(request, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
                                                              "the database cannot be written; the log says why\n")
                                           : respond_constant(request, MHD_HTTP_OK, PLAIN_TEXT, "ok\n");
    if (!is_api && !(reads && strcmp(path, "/metrics") == 0))
        return respond_error(request, MHD_HTTP_NOT_FOUND,
                             server->access.link
                                 ? "there is no such page; `kfarm serve` prints a new address at each start"
                                 : "the routes are /, /healthz, /metrics, and runs, series, changes and agents "
                                   "under " API_PREFIX);
    if (!server->turn_started_at)
        server->turn_started_at = clock_seconds();
    if (clock_seconds() - server->turn_started_at > TURN_SECONDS) {
        MHD_suspend_connection(request->link);
        VEC_PUSH(NULL, server->postponed, request->link);
        return MHD_YES;
    }
    return is_api ? serve_api(request, path + strlen(API_PREFIX)) : serve_metrics(request);
}

static size_t body_limit(const Request *request)
{
    return access_only_reads(request->method) ? 0 : API_MAX_BODY_BYTES;
}

static enum MHD_Result take_headers(Request *request)
{
    Visit visit = {request->method, request->path, header(request, "Host"), header(request, "Authorization")};
    Admission admission = access_admit(&request->server->access, &visit);
    const char *length = header(request, "Content-Length");
    size_t body_bytes = length ? strtoull(length, NULL, 10) : body_limit(request);

    if (admission.status)
        return respond_error(request, admission.status, admission.refusal);
    if (body_bytes > body_limit(request))
        return respond_error(request, CONTENT_TOO_LARGE, "the body is over the limit of 16 MiB, or of none for a GET");
    request->path = admission.path;
    request->may_see_sources = admission.may_see_sources;
    connection_await_body(connection_of(request->link), body_bytes, admission.has_token, clock_seconds());
    return MHD_YES;
}

/* Called first for the headers, then for each piece of the body, and last to answer. */
static enum MHD_Result handle(void *server, struct MHD_Connection *link, const char *url, const char *method,
                              const char *version, const char *piece, size_t *piece_size, void **state)
{
    Request *request = *state;

    (void)version;
    if (!request) {
        *state = request = memory_new(1, sizeof *request);
        *request = (Request){.server = server, .link = link, .method = method, .path = url};
        return take_headers(request);
    }
    if (!*piece_size)
        return serve(request);
    if (request->body.length + *piece_size > body_limit(request))
        return MHD_NO;
    text_add_bytes(&request->body, piece, *piece_size);
    *piece_size = 0;
    return MHD_YES;
}

static void end_request(void *server, struct MHD_Connection *link, void **state, enum MHD_RequestTerminationCode why)
{
    Request *request = *state;

    (void)server, (void)why;
    connection_await_request(connection_of(link), clock_seconds());
    if (request)
        text_free(&request->body);
    free(request);
    *state = NULL;
}

static void track_connection(void *context, struct MHD_Connection *link, void **state,
                             enum MHD_ConnectionNotificationCode event)
{
    Server *server = context;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connections_remove(&server->connections, *state);
        return;
    }
    int fd = MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const struct sockaddr *peer = MHD_get_connection_info(link, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    *state = connections_add(&server->connections, fd, peer, clock_seconds());
}

/* In the log and in DIR/url, which is how a script learns the port that it left to the kernel. */
static void announce(Server *server, const Listener *listener)
{
    const Coordinator *coordinator = server->coordinator;
    const Access *access = &server->access;
    Error unused;

    server->url =
        arena_printf(coordinator->arena, "%s://%s", coordinator->config.tls_key ? "https" : "http", listener->address);
    if (coordinator->keyring) {
        file_write(path_join(coordinator->arena, coordinator->config.dir, "url"),
                   arena_printf(coordinator->arena, "%s\n", server->url), strlen(server->url) + 1, FILE_PLAIN, &unused);
        log_info("commands and browsers reach it at %s, with the token in %s/token", server->url,
                 coordinator->config.dir);
    }
    if (listener->is_loopback)
        return;
    if (!access->results_need_token)
        log_warning("whoever reaches %s can read results%s, since the config has reads_need_token: false", server->url,
                    access->sources_need_token ? "" : " and sources");
    if (!coordinator->config.tls_key)
        log_warning("%sthe token crosses the network in the clear",
                    coordinator->keyring ? "without tls in the config, " : "");
}

static bool start_daemon(Server *server, int fd, Error *err)
{
    const CoordinatorConfig *config = &server->coordinator->config;
    bool tls = config->tls_key != NULL;

    /* Without TLS, the list of options ends before the key. */
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL, handle,
                         server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, end_request, server,
                         MHD_OPTION_NOTIFY_CONNECTION, track_connection, server, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MAX_CONNECTIONS, tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, server->key.data,
                         MHD_OPTION_HTTPS_MEM_CERT, server->certificate.data, MHD_OPTION_END);
    if (server->daemon)
        return true;
    return tls ? error_input(err,
                             "cannot use %s and %s for TLS: they must be a PEM certificate and its unencrypted key",
                             config->tls_certificate, config->tls_key)
               : error_system(err, "cannot start the HTTP server on %s", config->http);
}

Server *server_start(Coordinator *coordinator, const char *token, Error *err)
{
    const CoordinatorConfig *config = &coordinator->config;
    Server *server = memory_new(1, sizeof *server);
    Listener listener;

    *server = (Server){.coordinator = coordinator, .next_deadline = INFINITY};
    if ((!config->tls_key || (file_read(config->tls_certificate, MAX_PEM_BYTES, &server->certificate, err) &&
                              file_read(config->tls_key, MAX_PEM_BYTES, &server->key, err))) &&
        listener_open(coordinator->arena, config->http, &listener, err) && start_daemon(server, listener.fd, err)) {
        server->access =
            access_settle(coordinator->arena, config, &listener, token ? token : keyring_token(coordinator->keyring));
        announce(server, &listener);
        return server;
    }
    server_stop(server);
    return NULL;
}

static void resume_postponed(Server *server)
{
    VEC_FOR_EACH (link, server->postponed)
        MHD_resume_connection(*link);
    server->postponed.count = 0;
}

void server_stop(Server *server)
{
    if (!server)
        return;
    resume_postponed(server);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    connections_free(&server->connections);
    VEC_FREE(server->postponed);
    text_free(&server->certificate);
    text_free(&server->key);
    free(server);
}

const char *server_url(const Server *server)
{
    return server->url;
}

const char *server_link(const Server *server)
{
    return server->access.link;
}

int server_fd(const Server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

double server_due_seconds(const Server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;
    double seconds = server->postponed.count ? 0 : fmax(server->next_deadline - clock_seconds(), 0);

    return MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES ? fmin((double)milliseconds / 1000, seconds)
                                                                     : seconds;
}

/* Deadlines are judged by the time before the run, in which all that had arrived by then was read. */
void server_serve(Server *server)
{
    double now = clock_seconds();

    server->turn_started_at = 0;
    resume_postponed(server);
    MHD_run(server->daemon);
    server->next_deadline = connections_expire(&server->connections, now);
}
