/* T4, the results format of Kernel Tuner and KTT. */
#ifndef RESULTS_FORMATS_T4_H
#define RESULTS_FORMATS_T4_H

#include "common/base/json.h"

/* As the writers of results/formats/export.h. Variants that were never launched, and did not fail, are left out. */
void t4_export(const json_t *run, Text *out);

#endif
