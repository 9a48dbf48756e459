/* The regressions that users have accepted. */
#ifndef WORKFLOWS_REGRESS_ACCEPTANCES_H
#define WORKFLOWS_REGRESS_ACCEPTANCES_H

#include "results/judge/compare.h"
#include "workflows/runs/client.h"

bool acceptances_mark(Client *client, const Comparison *comparison, Error *err);

#endif
