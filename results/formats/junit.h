/* A run as JUnit XML, a test case for each result. */
#ifndef RESULTS_FORMATS_JUNIT_H
#define RESULTS_FORMATS_JUNIT_H

#include "common/base/json.h"

/* Where the run has a "night", its open regressions are the failures, and what was accepted is skipped. */
void junit_export(const json_t *run, Text *out);

#endif
