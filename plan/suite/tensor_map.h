/* An argument's `tensor_map`. */
#ifndef PLAN_SUITE_TENSOR_MAP_H
#define PLAN_SUITE_TENSOR_MAP_H

#include "plan/suite/space.h"

/* Leaves `spec` alone if the argument has no tensor map. */
bool tensor_map_read(Arena *arena, const Case *c, const Yaml *argument, const TensorMapSpec **spec, Error *err);

/* Sets the argument's tensor map. The tensor gives the count, or must fit within it. The type must be set. */
bool tensor_map_resolve(const TensorMapSpec *spec, const Point *point, Arg *arg, Error *err);

#endif
