/* HTTP and HTTPS requests, through libcurl. No other scheme is followed, in a redirect either. */
#ifndef COMMON_NET_HTTP_H
#define COMMON_NET_HTTP_H

#include "common/base/error.h"
#include "common/base/text.h"

typedef struct {
    const char *method, *url;
    const char *token;          /* sent as a bearer token; with one, or with a body, no redirect is followed */
    const char *authority_file; /* certificates to trust instead of the system's, or NULL */
    const Text *body;
    size_t limit; /* for the answer, in bytes */
    bool is_json; /* says so in Content-Type */
} HttpRequest;

/* Keeps its connection open between requests. */
typedef struct Http Http;

Http *http_new(void);
void http_free(Http *http);

/* Succeeds whenever the server answered, with any status. A failure that trying again may mend is ERROR_SYSTEM. */
bool http_request(Http *http, const HttpRequest *request, long *status, Text *answer, Error *err);

#endif
