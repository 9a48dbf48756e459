/* What a case need not say if its source is Triton's. */
#ifndef PLAN_SUITE_TRITON_H
#define PLAN_SUITE_TRITON_H

#include "common/base/yaml.h"

/* The case's map with Triton's block and the vendor backend, unless it has its own. Any other case's stays as it is. */
const Yaml *triton_complete_case(Arena *arena, const Yaml *node);

#endif
