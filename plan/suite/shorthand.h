/* Short ways to write an argument: CUDA's vector types, a list of values, and a struct with no fields. */
#ifndef PLAN_SUITE_SHORTHAND_H
#define PLAN_SUITE_SHORTHAND_H

#include "common/base/yaml.h"

typedef enum { PLACED_APART, PLACED_IN_VARIABLE, PLACED_IN_STRUCT } Placement;

/* The argument's map in plain types and fields; itself if it has no shorthand. */
const Yaml *shorthand_spell_out(Arena *arena, const Yaml *argument, Placement placement, Error *err);

#endif
