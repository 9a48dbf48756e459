/* Names the stage that caused a change, by crossing the old stages with the new. docs/reference/regressions.md has the
 * method. */
#ifndef WORKFLOWS_REGRESS_BLAME_H
#define WORKFLOWS_REGRESS_BLAME_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

/* Whether an experiment might name a stage that the comparison has not. */
bool blame_is_wanted(const Comparison *comparison);

/* Sets each change's "stage" that it can prove. Fails only if the lab does. */
bool blame_changes(Inquiry *inquiry, const Comparison *comparison, Error *err);

#endif
