/* Which HTTP requests are answered. docs/reference/security.md gives the rules and their reasons. */
#ifndef COORDINATOR_ACCESS_H
#define COORDINATOR_ACCESS_H

#include "common/base/text.h"
#include "coordinator/config.h"
#include "coordinator/listener.h"

#define API_PREFIX "/api/v1/"

typedef struct {
    const char *token;
    const char *link; /* "/TOKEN/", which may stand before any path in place of the header; or NULL */
    bool takes_writes;
    bool results_need_token, sources_need_token;
    Strings host_names; /* that a request may be addressed to, besides loopback's; empty where any will do */
} Access;

typedef struct {
    const char *method, *path;
    const char *host, *authorization; /* the headers, or NULL */
} Visit;

typedef struct {
    int status; /* of the refusal; 0 if there is none */
    const char *refusal;
    const char *path; /* without the link */
    bool has_token, may_see_sources;
} Admission;

/* Settles what the config leaves open by where the server listens. */
Access access_settle(Arena *arena, const CoordinatorConfig *config, const Listener *listener, const char *token);

Admission access_admit(const Access *access, const Visit *visit);

bool access_only_reads(const char *method);

/* For a reader who may not see sources: cuts the texts in this JSON to their first line, since compilers quote the
 * source below that. Labels, commands and notes stay whole. */
void access_withhold_quotes(Text *json);

#endif
