/* The formats that a run can be written in. `run` is as for results/formats/export.h, with its report as "night" if it
 * has one.
 */
#ifndef RESULTS_FORMATS_FORMATS_H
#define RESULTS_FORMATS_FORMATS_H

#include "common/base/json.h"

/* Ends with NULL; the first is the default. */
extern const char *const format_names[];

void format_write(const char *name, const json_t *run, Text *out);

#endif
