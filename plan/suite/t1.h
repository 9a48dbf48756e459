/* T1, the tuning problem format of Kernel Tuner and KTT, as a suite of one case. docs/reference/tuning.md says what
 * carries over. Each node of the suite keeps the line of the T1 value that it came from, so that later errors point
 * there. */
#ifndef PLAN_SUITE_T1_H
#define PLAN_SUITE_T1_H

#include "common/base/yaml.h"

bool t1_recognise(const Yaml *root);
const Yaml *t1_to_suite(Arena *arena, const Yaml *root, Error *err);

#endif
