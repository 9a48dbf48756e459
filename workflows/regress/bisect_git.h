/* Finds the commit at which a figure of a suite's kernel changed. */
#ifndef WORKFLOWS_REGRESS_BISECT_GIT_H
#define WORKFLOWS_REGRESS_BISECT_GIT_H

#include "results/judge/rules.h"
#include "workflows/runs/request.h"

/* `range` is GOOD..BAD, in any of git's names. Gives what `kfarm bisect --git --json` prints. */
json_t *bisect_commits(const RunRequest *request, const char *range, Metric metric, Error *err);

#endif
