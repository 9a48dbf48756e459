/* Picks, from the runs that a user names, the results to explain. */
#ifndef WORKFLOWS_EXPLAIN_CHOOSE_H
#define WORKFLOWS_EXPLAIN_CHOOSE_H

#include "workflows/runs/client.h"

typedef struct {
    json_t *old, *new; /* `old` is NULL with one run */
    size_t others;     /* variants that were passed over */
    Strings suites;    /* paths that the runs' commands name */
} ExplainPair;

/* `base` may be NULL. The request's cases, sets, backend, archs and toolchains narrow the choice. Of several variants
 * it takes the baseline, or one that slowed far more. */
bool explain_choose(Client *client, const RunRequest *request, const char *base, const char *newer, ExplainPair *pair,
                    Error *err);
void explain_pair_free(ExplainPair *pair);

#endif
