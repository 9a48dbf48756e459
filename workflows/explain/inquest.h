/* Decides whether two specimens differ in time, and which causes may be named for it. */
#ifndef WORKFLOWS_EXPLAIN_INQUEST_H
#define WORKFLOWS_EXPLAIN_INQUEST_H

#include "workflows/explain/explain.h"
#include "workflows/explain/specimen.h"

/* `old` may be NULL. `names_figures` is as in ExplainRequest. */
Explanation inquest_hold(Arena *arena, const Specimen *old, const Specimen *new, bool names_figures);

#endif
