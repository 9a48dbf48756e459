/* What a night looks at again before it judges: timeouts and slow compiles alone, changed outputs against the old
 * binary, and suspect times in turns with it. */
#ifndef WORKFLOWS_REGRESS_SECOND_LOOK_H
#define WORKFLOWS_REGRESS_SECOND_LOOK_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

/* Amends the newer results, in the pairs and where they are stored. What the farm could not look at again is marked
 * "unsettled" (results/judge/rules.h), and makes the report incomplete. */
bool second_look(Inquiry *inquiry, const Comparison *comparison, Error *err);

#endif
