#include "common/net/http.h"

#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/net/protocol.h"
#include "common/net/url.h"

/* The libcurl at run time may be older than these headers, and would ignore what replaces CURLOPT_PROTOCOLS. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <string.h>

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 20, STALL_BYTES_PER_SECOND = 256, MAX_REDIRECTS = 5 };

struct Http {
    CURL *curl;
    curl_off_t retry_after;
};

typedef struct {
    Text *answer;
    const HttpRequest *request;
    StopRequest stop_at_start;
} Transfer;

Http *http_new(void)
{
    Http *http = memory_new(1, sizeof *http);

    http->curl = curl_easy_init();
    if (!http->curl)
        abort();
    return http;
}

void http_free(Http *http)
{
    if (http)
        curl_easy_cleanup(http->curl);
    free(http);
}

static size_t collect(char *bytes, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;

    if (transfer->request->wants_status_only || transfer->answer->length + size * count > transfer->request->limit)
        return 0;
    text_add_bytes(transfer->answer, bytes, size * count);
    return size * count;
}

static int interrupted(void *context, curl_off_t down, curl_off_t down_now, curl_off_t up, curl_off_t up_now)
{
    (void)down, (void)down_now, (void)up, (void)up_now;
    return signals_stop_request() != ((Transfer *)context)->stop_at_start;
}

static bool must_go_directly(const HttpRequest *request)
{
    Arena *scratch = arena_new();
    CURLU *url = curl_url();
    char *scheme = NULL, *host = NULL;

    curl_url_set(url, CURLUPART_URL, request->url, CURLU_GUESS_SCHEME);
    curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    bool directly =
        (request->token && !text_equal(scheme, "https")) || (host && url_is_loopback(url_host(scratch, host)));
    curl_free(scheme);
    curl_free(host);
    curl_url_cleanup(url);
    arena_free(scratch);
    return directly;
}

static void restrict_transfer(CURL *curl, const HttpRequest *request, Transfer *transfer)
{
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    if (must_go_directly(request))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)(!request->token && !request->body));
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)STALL_BYTES_PER_SECOND);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(request->seconds * 1000));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, interrupted);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
}

static bool is_lasting(CURLcode code)
{
    return code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT || code == CURLE_TOO_MANY_REDIRECTS ||
           code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}

/* `detail` has CURL_ERROR_SIZE bytes. */
static CURLcode perform(Http *http, const HttpRequest *request, const char *authority_file, long *status, Text *answer,
                        char *detail)
{
    Transfer transfer = {answer, request, signals_stop_request()};
    CURL *curl = http->curl;

    restrict_transfer(curl, request, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "kfarm/" KFARM_VERSION);
    if (request->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (authority_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authority_file);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text_string(request->body));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->length);
    }
    struct curl_slist *headers = request->is_json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &http->retry_after);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    return code == CURLE_WRITE_ERROR && request->wants_status_only ? CURLE_OK : code;
}

bool http_request(Http *http, const HttpRequest *request, long *status, Text *answer, Error *err)
{
    const char *authority_file = request->authority_file && *request->authority_file ? request->authority_file : NULL;
    char detail[CURL_ERROR_SIZE] = "";
    CURLcode code = perform(http, request, authority_file, status, answer, detail);

    /* libcurl takes the file in place of the system's certificates. Nothing was sent yet, so those get their turn. */
    if (code == CURLE_PEER_FAILED_VERIFICATION && authority_file)
        code = perform(http, request, NULL, status, answer, detail);
    if (code == CURLE_WRITE_ERROR)
        return error_input(err, "the answer is over the limit of %zu bytes", request->limit);
    /* libcurl's detail quotes what it took for the host, which may be part of a password. */
    if (strchr(request->url, '@'))
        detail[0] = '\0';
    if (code != CURLE_OK)
        error_format(err, is_lasting(code) ? ERROR_INPUT : ERROR_SYSTEM, NULL, 0, "%s",
                     detail[0] ? detail : curl_easy_strerror(code));
    return code == CURLE_OK;
}

double http_retry_after(const Http *http)
{
    return (double)MAX(http->retry_after, 0);
}
