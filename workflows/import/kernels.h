/* From sightings to results: one for each source file, kernel and architecture. */
#ifndef WORKFLOWS_IMPORT_KERNELS_H
#define WORKFLOWS_IMPORT_KERNELS_H

#include "common/base/json.h"
#include "workflows/import/sighting.h"

/* Appends to `results`, in the order of their names. */
void kernels_report(const Sightings *sightings, json_t *results);

#endif
