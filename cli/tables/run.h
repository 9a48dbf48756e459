/* A finished run, for people. */
#ifndef CLI_TABLES_RUN_H
#define CLI_TABLES_RUN_H

#include "common/base/json.h"

/* A table with each variant beside its baseline, then why any did not pass, then the totals. */
void report_run(Arena *arena, const json_t *run, bool with_remarks);

/* Each case's warning, once, on standard error. */
void report_warnings(const json_t *run);

#endif
