/* A case's `archs` and `xfail`: where it runs, and where it is known to fail. */
#ifndef PLAN_SUITE_MARKS_H
#define PLAN_SUITE_MARKS_H

#include "plan/suite/space.h"

/* The sizes and axes must have been read. */
bool marks_read(Arena *arena, Case *c, Error *err);

/* Gives the variant those that apply at the point. The architecture is left to the agent. */
bool marks_resolve(Arena *arena, const Point *point, Variant *variant, Error *err);

#endif
