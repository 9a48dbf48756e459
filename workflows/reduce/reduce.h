/* From a change between two toolchains, or between the two backends, to a small input that still shows it. */
#ifndef WORKFLOWS_REDUCE_REDUCE_H
#define WORKFLOWS_REDUCE_REDUCE_H

#include "results/judge/rules.h"
#include "workflows/runs/request.h"

typedef struct {
    RunRequest run;
    Metric metric;
    const char *folder; /* new or empty */
    double seconds;
} ReduceRequest;

/* Gives what it wrote as figures.json, and the name of the variant that it followed. */
json_t *reduce_change(const ReduceRequest *request, const char **variant, Error *err);

#endif
