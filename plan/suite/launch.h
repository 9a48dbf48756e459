/* Evaluates what a case launches at one point. */
#ifndef PLAN_SUITE_LAUNCH_H
#define PLAN_SUITE_LAUNCH_H

#include "plan/suite/inputs.h"
#include "plan/suite/space.h"

/* Without `with_data`, a file is opened only where it alone gives a count, and none is recorded. */
bool launch_resolve(Arena *arena, Inputs *inputs, const Point *point, const KernelSpec *kernel, bool with_data,
                    Launch *launch, Error *err);

/* Replaces each ${NAME} in `text`. With `c_types`, f32 and its like become their C names. */
const char *point_substitute(Arena *arena, const Point *point, const Yaml *where, const char *text, bool c_types,
                             Error *err);

#endif
