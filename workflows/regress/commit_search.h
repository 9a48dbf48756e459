/* Finds the commit at which one metric of one variant changed, for `bisect --git` and for a night. */
#ifndef WORKFLOWS_REGRESS_COMMIT_SEARCH_H
#define WORKFLOWS_REGRESS_COMMIT_SEARCH_H

#include "workflows/regress/commit_builder.h"

typedef struct {
    const char *good, *bad; /* whole ids */
    const json_t *wanted;   /* a list of results whose variants are followed; NULL for all that are selected */
    Strings hints;          /* commits to try first, such as the culprit of another variant */
    double deadline;        /* by clock_seconds; no build starts after it */
    bool tells_progress;
} CommitQuestion;

/* Gives what `kfarm bisect --git --json` prints. */
json_t *commit_search(CommitBuilder *builder, const CommitQuestion *question, Error *err);

#endif
