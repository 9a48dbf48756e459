/* The architecture that a run's cases ask for: by the `.target` of a .ptx source, by instructions that only an "a"
 * target has, or by `archs`. */
#ifndef WORKFLOWS_RUNS_TARGETS_PTX_H
#define WORKFLOWS_RUNS_TARGETS_PTX_H

#include "plan/suite/plan.h"

/* What to build in place of `usual`, which some source cannot be built for; or NULL. It is a form of `usual`, as sm_90a
 * is of sm_90, or else a target that all the cases share. A case with `archs` can ask only for a form of `usual`.
 */
const char *targets_arch_of_ptx(Arena *arena, const Plan *plan, const char *usual);

#endif
