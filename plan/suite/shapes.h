/* A case whose `sizes` has lists stands for one case for each shape, that is, each choice of their values. Such a case
 * is named as in "gemm@m=64,n=512", and the name is all that marks it. */
#ifndef PLAN_SUITE_SHAPES_H
#define PLAN_SUITE_SHAPES_H

#include "common/base/json.h"
#include "common/base/yaml.h"

/* Adds the case to the list `cases`, or one for each of its shapes. */
bool shapes_expand(Arena *arena, const Yaml *own, const Yaml *defaults, Yaml *cases, Error *err);

/* The name that the case has in the suite; NULL if this is no shape's name. */
const char *shapes_case_name(Arena *arena, const char *name);

/* The shape's listed sizes, as {"m": 64, "n": 512}; NULL if this is no shape's name. The caller frees it. */
json_t *shapes_sizes(Arena *arena, const char *name);

/* False for a size that is no plain whole number. */
bool shapes_parse_size(const char *text, int64_t *size);

#endif
