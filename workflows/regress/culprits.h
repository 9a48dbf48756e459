/* The commit behind each of a night's new regressions whose stage is the source. */
#ifndef WORKFLOWS_REGRESS_CULPRITS_H
#define WORKFLOWS_REGRESS_CULPRITS_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

/* Gives such a change its "commit", "subject", "commit_url" and "suspects". One whose commit cannot be found, or not
 * within `seconds` for them all, stays as it is. */
void culprits_find(Inquiry *inquiry, const Comparison *comparison, double seconds);

#endif
