/* The kernels in a build log with the output of `ptxas -v` and `nvlink -v`. */
#ifndef WORKFLOWS_IMPORT_LOG_H
#define WORKFLOWS_IMPORT_LOG_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "workflows/import/sighting.h"

/* Overwrites `contents`. `arch` is for a link that names none, and may be NULL. What cannot be matched up is reported
 * as a warning, and left NaN. */
bool import_read_log(Sightings *sightings, const char *path, Text *contents, const char *arch, Error *err);

#endif
