/* The formats that a run can be written in. `run` is as for results/formats/export.h, with its report as "night" if it
 * has one.
 */
#ifndef RESULTS_FORMATS_FORMATS_H
#define RESULTS_FORMATS_FORMATS_H

#include "results/judge/verdict.h"

/* Ends with NULL; the first is the default. */
extern const char *const format_names[];

void format_write(const char *name, const json_t *run, Text *out);

/* The judge's outcome for each variant: by the night's stored report, or else of the run alone. */
Verdict format_verdict(Arena *arena, const json_t *run);

#endif
