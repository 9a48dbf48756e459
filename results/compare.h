/* What changed between two runs. docs/regressions.md has the rules. */
#ifndef RESULTS_COMPARE_H
#define RESULTS_COMPARE_H

#include "common/json.h"

/* Each run is {"run", "complete", "results"}. Gives {"base", "new", "complete", "summary", "missing", "added",
 * "not_compared", "changes"}. */
json_t *compare_runs(const json_t *base, const json_t *latest);

#endif
