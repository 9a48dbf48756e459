/* HTTP and HTTPS requests, through libcurl. No other scheme is followed, in a redirect either.
 * The environment's proxies are used, but never for this machine, nor where one could read the token. */
#ifndef COMMON_NET_HTTP_H
#define COMMON_NET_HTTP_H

#include "common/base/error.h"
#include "common/base/text.h"

typedef struct {
    const char *method, *url;
    const char *token;          /* sent as a bearer token; with one, or with a body, no redirect is followed */
    const char *authority_file; /* certificates to trust besides the system's; may be NULL or empty */
    const Text *body;
    size_t limit;           /* for the answer, in bytes */
    bool is_json;           /* says so in Content-Type */
    bool wants_status_only; /* the answer's body is not waited for */
    double seconds;         /* for the whole request; with 0, it ends only if it all but stalls */
} HttpRequest;

/* Keeps its connection open between requests. */
typedef struct Http Http;

Http *http_new(void);
void http_free(Http *http);

/* Succeeds whenever the server answered, with any status. A failure that trying again may mend is ERROR_SYSTEM. */
bool http_request(Http *http, const HttpRequest *request, long *status, Text *answer, Error *err);

/* The seconds that the last answer's Retry-After asked for, or 0. */
double http_retry_after(const Http *http);

#endif
