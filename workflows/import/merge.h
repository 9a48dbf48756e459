/* Puts the linker's figures in place of the compiler's, and makes one of the sightings of one compiled kernel. */
#ifndef WORKFLOWS_IMPORT_MERGE_H
#define WORKFLOWS_IMPORT_MERGE_H

#include "workflows/import/sighting.h"

/* The caller frees what it gives. */
Sighting *merge_sightings(const Sightings *sightings, size_t *count);

#endif
