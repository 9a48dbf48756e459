/* Markdown for a pull request: short enough for a comment, and with users' text kept as text. */
#ifndef RESULTS_FORMATS_MARKDOWN_H
#define RESULTS_FORMATS_MARKDOWN_H

#include "common/base/json.h"

/* A comparison's or a night's report. */
void markdown_changes(const json_t *report, Text *out);

/* A run's results, the failures first; or its "night", if it has one. */
void markdown_export(const json_t *run, Text *out);

#endif
