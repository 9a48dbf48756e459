/* What a run of ptxas says beyond each kernel's own lines: the functions that kernels call, and its warnings. */
#ifndef WORKFLOWS_IMPORT_LOG_UNITS_H
#define WORKFLOWS_IMPORT_LOG_UNITS_H

#include "common/base/error.h"
#include "workflows/import/log_sources.h"

typedef struct {
    Sightings *sightings;
    size_t first; /* the stream's sightings are those from here on, each with the figures of its own lines */
    const LogStream *stream;
    const Owner *owners;
    const char *path;
    const char *only_arch; /* of the whole log, or NULL */
} LogUnits;

/* Completes those sightings, and adds one for each function that only a warning gives figures for. */
bool log_units_complete(const LogUnits *log, Error *err);

#endif
