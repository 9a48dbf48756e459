/* The routes under /api/v1/ (docs/reference/api.md). A local command calls them directly, and others through server.c,
 * which checks the token first. */
#ifndef COORDINATOR_API_API_H
#define COORDINATOR_API_API_H

#include "common/base/json.h"
#include "coordinator/coordinator.h"
#include "results/store/db.h"

enum { API_MAX_BODY_BYTES = 16 << 20, API_MAX_PAGE = 10000 };

typedef struct {
    const char *method;
    const char *path;    /* behind /api/v1/ */
    const json_t *query; /* of strings */
    json_t *json;        /* a POST's body */
    const Text *bytes;   /* a PUT's */
    RowForm form;        /* of the long lists in the answer */
} ApiRequest;

/* Gives the HTTP status. The answer to a failure is {"error": MESSAGE}. */
int api_handle(Coordinator *coordinator, const ApiRequest *request, json_t **answer);

/* Whether a GET of this path gives a run's source files, or code that was made from them. */
bool api_gives_sources(const char *path);

/* In Prometheus's text format. */
void api_metrics(const Coordinator *coordinator, Text *out);

/* For a submitter on this machine, in place of uploading the file. */
bool api_share_file(Coordinator *coordinator, int64_t run, const char *hash, const char *path, Error *err);

#endif
