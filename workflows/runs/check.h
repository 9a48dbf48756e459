/* Validates suites, against their kernels too, and stores nothing. */
#ifndef WORKFLOWS_RUNS_CHECK_H
#define WORKFLOWS_RUNS_CHECK_H

#include "workflows/runs/request.h"

/* Gives {"variants", "cases": [{"suite", "case", "variants"}], "verdict", "message"}. The verdict is clean if every
 * case's baseline and reference compiled. */
json_t *check_suites(const RunRequest *request, Error *err);

#endif
