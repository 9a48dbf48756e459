/* Reads what a case or its reference launches: one kernel, or `launches`. */
#ifndef PLAN_SUITE_STEPS_H
#define PLAN_SUITE_STEPS_H

#include "plan/suite/suite.h"

/* Sets the case's names_and_loops. The axes must have been read. */
bool steps_find_loops(Arena *arena, Case *c, Error *err);

/* Reads all of `kernel` but its source, once the arguments have been read. `map` has the keys of a case.
 * `selection` lists the arguments that a lone kernel takes; with NULL it takes all. */
bool steps_read(Arena *arena, Case *c, const Yaml *map, const Yaml *selection, KernelSpec *kernel, Error *err);

#endif
