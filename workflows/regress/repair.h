/* A short search for one flag or pass that wins a regression back. */
#ifndef WORKFLOWS_REGRESS_REPAIR_H
#define WORKFLOWS_REGRESS_REPAIR_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

/* Looks at the first `most` variants that regressed tonight. Where a candidate has none of the variant's regressions
 * and no other, and passes its check, their "repair" becomes {"flags", "backend", "passes", "value"}. */
bool repair_changes(Inquiry *inquiry, const Comparison *comparison, unsigned most, Error *err);

#endif
