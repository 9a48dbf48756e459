/* A run in other programs' formats. `run` is {"run", "label", ..., "results"}, as `kfarm run --json` prints it. */
#ifndef RESULTS_FORMATS_EXPORT_H
#define RESULTS_FORMATS_EXPORT_H

#include "common/base/json.h"

void export_json(const json_t *run, Text *out);
void export_csv(const json_t *run, Text *out);

/* What tells a result from the others of its case: "TILE=16 --use_fast_math embedded specialize=on". */
void export_variant_name(const json_t *result, Text *out);

/* "2210 GB/s, 0.55 TFLOP/s, 66% of peak", or nothing for a result without rates. */
const char *export_rates(Arena *arena, const json_t *result);

#endif
