/* Reads a case's `args`, `globals` and `tolerance`. */
#ifndef PLAN_SUITE_ARGS_H
#define PLAN_SUITE_ARGS_H

#include "plan/suite/suite.h"

/* The sizes, axes and loop names must have been read. */
bool args_read(Arena *arena, Case *c, Error *err);

/* An item of a launch's `args` that names no argument of the case: an expression, or {type: ..., value: ...}. */
bool args_read_inline(Arena *arena, Case *c, const Yaml *node, ArgSpec *arg, Error *err);

#endif
