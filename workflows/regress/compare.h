/* What changed between two stored runs, and which stage did it. */
#ifndef WORKFLOWS_REGRESS_COMPARE_H
#define WORKFLOWS_REGRESS_COMPARE_H

#include "workflows/runs/request.h"

typedef struct {
    RunRequest run;           /* for the compiles that name a stage; its config has the thresholds */
    const char *base, *newer; /* each an id, a label or a commit */
    bool blames;
} CompareRequest;

/* Gives the report. */
json_t *compare_runs(const CompareRequest *request, Error *err);

#endif
