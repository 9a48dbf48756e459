#include "common/net/http.h"

#include "common/base/memory.h"
#include "common/base/signals.h"

#include <curl/curl.h>

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 20, MAX_REDIRECTS = 5 };

struct Http {
    CURL *curl;
};

typedef struct {
    Text *answer;
    size_t limit;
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

    if (transfer->answer->length + size * count > transfer->limit)
        return 0;
    text_add_bytes(transfer->answer, bytes, size * count);
    return size * count;
}

static int interrupted(void *context, curl_off_t down, curl_off_t down_now, curl_off_t up, curl_off_t up_now)
{
    (void)down, (void)down_now, (void)up, (void)up_now;
    return signals_stop_request() != ((Transfer *)context)->stop_at_start;
}

static void restrict_transfer(CURL *curl, const HttpRequest *request, Transfer *transfer)
{
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)(!request->token && !request->body));
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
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

bool http_request(Http *http, const HttpRequest *request, long *status, Text *answer, Error *err)
{
    char detail[CURL_ERROR_SIZE] = "";
    Transfer transfer = {answer, request->limit, signals_stop_request()};
    CURL *curl = http->curl;

    restrict_transfer(curl, request, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (request->authority_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->authority_file);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text_string(request->body));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->length);
    }
    struct curl_slist *headers = request->is_json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    if (code == CURLE_WRITE_ERROR)
        return error_input(err, "the answer is over the limit of %zu bytes", request->limit);
    if (code != CURLE_OK)
        error_format(err, is_lasting(code) ? ERROR_INPUT : ERROR_SYSTEM, NULL, 0, "%s",
                     detail[0] ? detail : curl_easy_strerror(code));
    return code == CURLE_OK;
}
