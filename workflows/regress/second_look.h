/* What a night looks at again before it judges: timeouts and slow compiles alone, changed outputs against the old
 * binary, and suspect times in turns with it. */
#ifndef WORKFLOWS_REGRESS_SECOND_LOOK_H
#define WORKFLOWS_REGRESS_SECOND_LOOK_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

/* Hands its evidence to the pairs, and adds what they borrow to the list `kept`. A result that a second try replaces
 * is amended, in its pair and where it is stored. */
bool second_look(Inquiry *inquiry, Comparison *comparison, json_t *kept, Error *err);

#endif
