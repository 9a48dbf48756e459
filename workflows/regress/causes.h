/* Gives a night's regressions their causes. */
#ifndef WORKFLOWS_REGRESS_CAUSES_H
#define WORKFLOWS_REGRESS_CAUSES_H

#include "results/judge/compare.h"
#include "workflows/runs/client.h"

/* Sets "cause" and "causes" of each regression and slower estimate that has none yet. Once the seconds are spent, the
 * sentence names the command that would explain it. */
void causes_add(Client *client, const RunRequest *request, const Comparison *comparison, double seconds);

#endif
