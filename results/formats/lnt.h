/* A run as a report of LNT's format 2. LNT refuses metrics that its schema lacks, and has no way to mark an estimate,
 * so estimates are left out. */
#ifndef RESULTS_FORMATS_LNT_H
#define RESULTS_FORMATS_LNT_H

#include "common/base/json.h"

/* For the stock `nts` schema. */
void lnt_export(const json_t *run, Text *out);

/* With the resource figures too, for the schema in configs/lnt/. */
void lnt_export_resources(const json_t *run, Text *out);

#endif
