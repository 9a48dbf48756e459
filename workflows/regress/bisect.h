/* Finds the first of a row of toolchains under which a figure is no longer what it was under the first. */
#ifndef WORKFLOWS_REGRESS_BISECT_H
#define WORKFLOWS_REGRESS_BISECT_H

#include "results/judge/rules.h"
#include "workflows/runs/request.h"

typedef struct {
    json_t *answer;             /* the caller's; as `kfarm bisect --json` prints it */
    const char *before, *after; /* the toolchains that the change lies between, or the two ends */
    bool has_change;
    bool has_gap; /* toolchains between the two told nothing */
} Bisected;

bool bisect_toolchains(const RunRequest *request, Metric metric, Bisected *bisected, Error *err);

#endif
