/* An import, for people. */
#ifndef CLI_TABLES_IMPORT_H
#define CLI_TABLES_IMPORT_H

#include "common/base/json.h"

/* Of a long list, only the kernels that spill most and use the most registers. */
void import_print_summary(Arena *arena, int64_t run, const char *date, const json_t *results);

#endif
