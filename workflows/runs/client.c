#include "workflows/runs/client.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/net/blobs.h"
#include "common/net/http.h"
#include "common/net/protocol.h"
#include "common/net/url.h"
#include "coordinator/api/api.h"
#include "workflows/runs/local.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PATIENCE_SECONDS 3600.0
#define LONGEST_PAUSE_SECONDS 2.0
enum { MAX_ANSWER_BYTES = 1 << 30, HTTP_OK = 200, HTTP_SERVER_ERROR = 500, HTTP_BUSY = 503 };

struct Client {
    char *url;
    Http *http;
    bool has_answered;
    LocalFarm *local;
    Coordinator *coordinator;
};

static Client *new_client(Place place)
{
    Client *client = memory_new(1, sizeof *client);
    const char *url = place.farm;

    if (url) {
        Text whole = {0};
        text_printf(&whole, "%s%.*s", strstr(url, "://") ? "" : "http://", (int)strlen(url) - text_ends_with(url, "/"),
                    url);
        client->url = whole.data;
        client->http = http_new();
    }
    return client;
}

static Client *if_connected(Client *client)
{
    if (client->url || client->coordinator)
        return client;
    free(client);
    return NULL;
}

static Client *open_database(Place place, bool must_exist, Error *err)
{
    Client *client = new_client(place);

    if (!client->url)
        client->coordinator = coordinator_open(
            &(CoordinatorConfig){.db = place.db, .is_private = true, .db_must_exist = must_exist}, err);
    return if_connected(client);
}

Client *client_open(Place place, Error *err)
{
    return open_database(place, true, err);
}

/* For work that is stored. A coordinator of another version has agents that measure differently, and keeps another
 * record of nights. */
static Client *if_same_protocol(Client *client, Error *err)
{
    if (!client || !client->url)
        return client;
    json_t *answer = client_get(client, "agents", NULL, err);
    bool ok = answer && (json_get_int(answer, "protocol") == PROTOCOL_VERSION ||
                         error_system(err,
                                      "the coordinator speaks another protocol than this command's version %d; "
                                      "upgrade the older",
                                      PROTOCOL_VERSION));

    json_decref(answer);
    if (!ok)
        client_close(client);
    return ok ? client : NULL;
}

Client *client_open_or_create(Place place, Error *err)
{
    log_set_style(LOG_QUIET);
    return if_same_protocol(open_database(place, false, err), err);
}

Client *client_start(const RunRequest *request, Error *err)
{
    Client *client = new_client(request->place);

    if (!client->url && (client->local = local_start(request, err)))
        client->coordinator = local_coordinator(client->local);
    return if_same_protocol(if_connected(client), err);
}

void client_close(Client *client)
{
    if (!client)
        return;
    if (client->local)
        local_stop(client->local);
    else
        coordinator_close(client->coordinator);
    http_free(client->http);
    free(client->url);
    free(client);
}

/* Takes the answer. */
static json_t *interpret(long status, json_t *answer, Error *err)
{
    if (status == HTTP_OK && json_is_object(answer))
        return answer;
    if (json_get_text(answer, "error"))
        error_format(err, status < HTTP_SERVER_ERROR ? ERROR_INPUT : ERROR_SYSTEM, NULL, 0, "%s",
                     json_get_text(answer, "error"));
    else
        error_system(err, "the answer, with HTTP status %ld, is not a kfarm coordinator's; check --farm", status);
    json_decref(answer);
    return NULL;
}

static void add_query(Text *url, const json_t *query)
{
    const char *name, *joint = "?";
    json_t *value;

    json_object_foreach ((json_t *)query, name, value) {
        text_printf(url, "%s%s=", joint, name);
        for (const char *c = json_string_value(value); c && *c; c++)
            text_printf(url, isalnum((unsigned char)*c) ? "%c" : "%%%02X", (unsigned char)*c);
        joint = "&";
    }
}

/* `may_mend` says whether a failure is the network's, a proxy's, or that of a coordinator that is busy. */
static json_t *call_once(Client *client, const HttpRequest *request, bool *may_mend, Error *err)
{
    Text answer = {0};
    long status = 0;
    json_t *parsed = NULL;

    if (http_request(client->http, request, &status, &answer, err)) {
        parsed = json_loadb(text_string(&answer), answer.length, 0, NULL);
        *may_mend = status == HTTP_BUSY || (!parsed && status > HTTP_SERVER_ERROR);
        client->has_answered |= parsed != NULL;
        parsed = interpret(status, parsed, err);
    } else {
        Arena *scratch = arena_new();
        *may_mend = err->kind == ERROR_SYSTEM;
        error_format(err, err->kind, NULL, 0, "cannot reach the farm at %s: %s%s",
                     url_without_password(scratch, client->url), err->text,
                     strstr(err->text, "certificate") ? "; KFARM_CA_FILE can name a certificate to trust" : "");
        arena_free(scratch);
    }
    text_free(&answer);
    return parsed;
}

static json_t *call_farm(Client *client, const ApiRequest *request, Error *err)
{
    const char *token = getenv("KFARM_TOKEN");
    char *trimmed = token && *token ? memory_strdup(token) : NULL;
    Text url = {0}, body = {0};
    double start = clock_seconds();
    json_t *answer = NULL;
    bool may_mend = false;

    if (trimmed)
        trimmed[strcspn(trimmed, " \t\r\n")] = '\0';
    text_printf(&url, "%s/api/v1/%s", client->url, request->path);
    add_query(&url, request->query);
    json_write(&body, request->json);
    HttpRequest http = {.method = request->method,
                        .url = url.data,
                        .token = trimmed,
                        .authority_file = getenv("KFARM_CA_FILE"),
                        .body = request->bytes ?: (request->json ? &body : NULL),
                        .limit = MAX_ANSWER_BYTES};
    for (int tries = 0; !(answer = call_once(client, &http, &may_mend, err)); tries++) {
        if (!may_mend || !client->has_answered || signals_stop_request() || clock_seconds() - start > PATIENCE_SECONDS)
            break;
        if (tries == 0)
            log_warning("%s; trying again", err->text);
        signals_sleep(fmin(ldexp(0.1, MIN(tries, 10)), LONGEST_PAUSE_SECONDS));
    }
    free(trimmed);
    text_free(&url);
    text_free(&body);
    return answer;
}

static json_t *call(Client *client, const char *method, const char *path, json_t *query, json_t *body,
                    const Text *bytes, Error *err)
{
    query = query ?: json_object();
    ApiRequest request = {method, path, query, body, bytes, ROWS_AS_VALUES};
    json_t *answer = NULL;

    json_object_set_new(query, "protocol", json_sprintf("%d", PROTOCOL_VERSION));
    if (client->url) {
        answer = call_farm(client, &request, err);
    } else {
        int status = api_handle(client->coordinator, &request, &answer);
        answer = interpret(status, answer, err);
    }
    json_decref(query);
    json_decref(body);
    return answer;
}

json_t *client_get(Client *client, const char *path, json_t *query, Error *err)
{
    return call(client, "GET", path, query, NULL, NULL, err);
}

json_t *client_post(Client *client, const char *path, json_t *body, Error *err)
{
    return call(client, "POST", path, NULL, body ? body : json_object(), NULL, err);
}

RunPath client_run_path(int64_t run, const char *tail)
{
    RunPath path;

    snprintf(path.text, sizeof path.text, "runs/%" PRId64 "/%s", run, tail);
    return path;
}

static bool upload(Client *client, int64_t run, const char *hash, const char *path, Error *err)
{
    char tail[HASH_DIGITS + sizeof "files/"];
    uint64_t offset = 0, size = 0;
    bool ok = true;

    snprintf(tail, sizeof tail, "files/%s", hash);
    do {
        Text chunk = {0};
        json_t *answer = NULL;
        if (blobs_read_chunk(path, offset, &chunk, &size, err))
            answer = call(
                client, "PUT", client_run_path(run, tail).text,
                json_pack("{soso}", "offset", json_sprintf("%" PRIu64, offset), "size", json_sprintf("%" PRIu64, size)),
                NULL, &chunk, err);
        ok = answer && (!signals_stop_request() || error_system(err, "interrupted"));
        offset += chunk.length;
        json_decref(answer);
        text_free(&chunk);
    } while (ok && offset < size);
    return ok;
}

bool client_send_files(Client *client, int64_t run, json_t *paths, Error *err)
{
    json_t *hashes = json_array(), *path;
    const char *hash;

    json_object_foreach (paths, hash, path)
        json_array_append_new(hashes, json_string(hash));
    json_t *answer = client_post(client, client_run_path(run, "files").text, json_pack("{so}", "hashes", hashes), err);
    bool ok = answer != NULL;
    JSON_FOR_EACH (missing, json_object_get(answer, "missing")) {
        hash = json_string_value(missing);
        const char *file = hash ? json_get_text(paths, hash) : NULL;
        if (ok && file)
            ok = client->url ? upload(client, run, hash, file, err)
                             : api_share_file(client->coordinator, run, hash, file, err);
    }
    json_decref(answer);
    return ok;
}

bool client_artefact(Client *client, const char *hash, Text *bytes, Error *err)
{
    char path[HASH_DIGITS + sizeof "artefacts/"];

    snprintf(path, sizeof path, "artefacts/%s", hash);
    json_t *answer = client_get(client, path, NULL, err);
    for (const char *hex = json_get_string(answer, "hex"); hex[0] && hex[1]; hex += 2)
        text_add_bytes(bytes, &(unsigned char){(unsigned char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16)}, 1);
    json_decref(answer);
    return answer != NULL;
}

bool client_wait(Client *client, double seconds, Error *err)
{
    if (client->local)
        return local_serve(client->local, seconds, err);
    signals_sleep(seconds);
    return true;
}

int64_t client_find_run(Client *client, const char *name, Error *err)
{
    json_t *answer = client_get(client, "runs", json_pack("{so}", "find", json_text(name)), err);
    int64_t run = json_get_int(json_array_get(json_object_get(answer, "runs"), 0), "run");

    if (answer && !run)
        error_input(err, "there is no run with the id, label or commit '%s'; `kfarm status` lists them", name);
    json_decref(answer);
    return run;
}
